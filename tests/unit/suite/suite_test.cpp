#include "slurm_rt/suite/suite.h"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <rapidcheck.h>
#include <unistd.h>

#include <fstream>
#include <set>

#include "slurm_rt/base/error.h"
#include "slurm_rt/base/files.h"

namespace slurm_rt {
namespace {

// Loads a suite whose first test is named "t" and has `keys`, which start on line 3.
std::vector<Variant> load_variants(const std::string& keys, SuiteRequest request = {}) {
  struct TemporaryFile {
    fs::path path = fs::temp_directory_path() / fmt::format("slurm-rt-suite-{}.toml", getpid());
    ~TemporaryFile() { unlink(path.c_str()); }
  } const file;
  std::ofstream(file.path) << "[[test]]\nname = 't'\n" << keys;
  request.paths = {file.path};
  return load_suites(request, {});
}

NodeContext make_node(const Strings& features = {}) {
  return {.cluster = "alpha", .partition = "main", .node_type = {.cpus = 64, .sockets = 2, .features = features}};
}

ExecutionSpec resolve_spec(const std::string& keys, const Strings& settings = {}) {
  return load_variants(keys, {.settings = settings}).at(0).resolve(make_node()).spec;
}

std::string join_labels(const std::vector<Variant>& variants) {
  Strings labels;
  for (const auto& variant : variants) labels.push_back(format_variant_label(variant.name, variant.parameters));
  return join(labels, " ");
}

std::string generate_text(const Strings& pieces) {
  return join(*rc::gen::resize(10, rc::gen::container<Strings>(rc::gen::elementOf(pieces))), "");
}

TEST_CASE("templates expand variables, node attributes and formulas") {
  const auto expand_run = [](const std::string& text) {
    return resolve_spec("vars = { n = 3, half = '{{node.cpus / 2}}', cc = { name = 'gnu', v = 12 } }\nrun = '" + text +
                        "'")
        .run;
  };
  CHECK(expand_run("{{ n }} {{half + 1}} {{cc}} {{cc.v}}") == "3 33 gnu 12");
  CHECK(expand_run("{{node.cpus // n}} {{node.cpus % n}} {{2^40}} {{n / 2}}") == "21 1 1099511627776 1.5");
  CHECK(expand_run("{{node.sockets > 1 ? n : 0}}") == "3");
  CHECK(expand_run("a{{{n}}} ${x} {{{{n}}") == "a{3} ${x} {{n}}");
}

TEST_CASE("any template is expanded, or rejected with its line") {
  CHECK(rc::check([] {
    const std::string text = generate_text({"{{", "}}", "{", "}", "a", "b", "+", "/", "0", "(", " ", "node.cpus"});
    try {
      const std::string run = resolve_spec("vars = { a = 1, b = '{{b}}' }\nrun = 'x" + text + "'").run;
      RC_ASSERT(text.contains("{{") || run == "x" + text);
    } catch (const UsageError& error) {
      RC_ASSERT(std::string(error.what()).contains(".toml:4: "));
    }
  }));
}

TEST_CASE("a --set value with shell metacharacters reaches a script only through a variable") {
  CHECK(rc::check([] {
    const std::string text = generate_text({"a", " ", ";", "$(", "`", "'", "\"", "\n", "\\", "{{v}}", "*", "-"});
    const ExecutionSpec spec = resolve_spec("vars = { v = '' }\nrun = 'echo {{v}}'", {"v=" + text});
    const bool is_safe = text.find_first_not_of("a -") == std::string::npos;
    RC_ASSERT(spec.run == (is_safe ? "echo " + text : "echo \"${SLURM_RT_TEXT_0}\""));
    if (!is_safe) RC_ASSERT(spec.env.at(0).second == text);
  }));
}

TEST_CASE("a --set value with shell metacharacters is rejected where a shell could evaluate it") {
  const auto resolve_with_value = [](const std::string& run, const std::string& value = "a; $(b)") {
    return resolve_spec("vars = { v = '', wrap = 'srun bash -c' }\nrun = '''" + run + " '''", {"v=" + value});
  };
  for (const std::string run : {R"(bash -c "echo {{v}}")",
                                R"(srun -n 2 /bin/sh -ec "{{v}}")",
                                "bash -e -o pipefail -c {{v}}",
                                R"({{wrap}} "{{v}}")",
                                "bash \\\n  -c {{v}}",
                                R"(bash -c 'echo '{{v}})",
                                R"("$SHELL" -lc {{v}})",
                                "eval echo {{v}}",
                                "ssh n1 ls {{v}}",
                                R"--(python3 -c "print({{v}})")--",
                                "perl -w -e {{v}}",
                                R"(some-wrapper "ls {{v}}")",
                                R"(echo "ls {{v}}" | bash)",
                                "echo {{v}} | srun -n 1 /bin/sh",
                                "bash <<< {{v}}",
                                "bash <(echo {{v}})",
                                "cat > s <<END\nls {{v}}\nEND",
                                R"(trap "rm {{v}}" EXIT)",
                                "x={{v}}\nsh -c \"ls $x\"",
                                R"--(echo "$(some-wrapper "ls {{v}}")")--",
                                R"(some-wrapper "ls \"{{v}}\"")",
                                "sbatch --wrap={{v}}"}) {
    CAPTURE(run);
    CHECK_THROWS_AS(resolve_with_value(run), UsageError);
    CHECK_NOTHROW(resolve_with_value(run, "-O2 -g"));
  }
  for (const std::string run : {R"(echo "it is {{v}}" | tee log)", R"(prog --name="{{v}}" "{{v}}/x" {{v}})",
                                "bash -e {{v}}/run.sh -c 4", R"(srun -c 4 bash -c 'echo "$1"' _ {{v}})",
                                "gcc -c {{v}}/a.c || sh x", "trap 'rm x' EXIT; ls {{v}} | ./a.sh"}) {
    CAPTURE(run);
    CHECK(resolve_with_value(run).env.at(0).second == "a; $(b)");
  }
  CHECK_NOTHROW(resolve_with_value(R"(bash -c "ls {{v}}")", "/home/ren\u00e9"));
}

TEST_CASE("a matrix yields each combination that is not excluded exactly once") {
  CHECK(rc::check([] {
    const int row_count = *rc::gen::inRange(2, 5);
    const int column_count = *rc::gen::inRange(2, 5);
    const int excluded_row = *rc::gen::inRange(0, row_count);
    const auto make_axis = [](int size) { return std::string("0,1,2,3").substr(0, 2 * size - 1); };
    std::multiset<std::string> expected;
    for (int i = 0; i < row_count * column_count; ++i) {
      if (i / column_count != excluded_row || i % column_count > 1)
        expected.insert(fmt::format("{} {}", i / column_count, i % column_count));
    }
    std::multiset<std::string> actual;
    for (const auto& variant : load_variants(fmt::format(
             "run = '{{{{r}}}} {{{{c}}}}'\nmatrix = {{ r = [{}], c = [{}] }}\nexclude = [{{ r = {}, c = [0, 1] }}]",
             make_axis(row_count), make_axis(column_count), excluded_row))) {
      actual.insert(variant.resolve({}).spec.run);
    }
    RC_ASSERT(actual == expected);
  }));
}

TEST_CASE("limits relative to a reference of any sign have no rounding error") {
  CHECK(rc::check([] {
    const int reference = *rc::gen::inRange(-300, 300);
    const int percent_below = *rc::gen::inRange(0, 101);
    const int percent_above = *rc::gen::inRange(0, 101);
    const Metric metric =
        resolve_spec(
            fmt::format("run = 'x'\nmetric.m = {{ pattern = 'x', reference = {}, lower = -{}e-2, upper = {}e-2 }}",
                        reference, percent_below, percent_above))
            .criteria.metrics.at(0);
    const int magnitude = reference == 0 ? 1 : std::abs(reference);
    RC_ASSERT(metric.min == (100 * reference - magnitude * percent_below) / 100.0);
    RC_ASSERT(metric.max == (100 * reference + magnitude * percent_above) / 100.0);
  }));
  CHECK_FALSE(
      resolve_spec("run = 'x'\nmetric.m = { pattern = 'x', reference = 5, lower = -0.1 }").criteria.metrics[0].max);
  for (const std::string limits : {"5, lower = -1.1", "5, upper = -0.1", "-5, upper = 1.1", "0, lower = 1"}) {
    CHECK_THROWS_AS(resolve_spec("run = 'x'\nmetric.m = { pattern = 'x', reference = " + limits + " }"), UsageError);
  }
}

TEST_CASE("a variable reference is quoted to suit the quotes around it") {
  const std::string vars = "vars.v = ''\n";
  CHECK(resolve_spec(vars + R"(run = 'ls "{{v}}/x"')", {"v=a*"}).run == R"(ls "${SLURM_RT_TEXT_0}/x")");
  CHECK(resolve_spec(vars + R"--(run = 'ls "$(ls {{v}})"')--", {"v=a*"}).run ==
        R"--(ls "$(ls "${SLURM_RT_TEXT_0}")")--");
}

TEST_CASE("a test inherits the defaults, and its tables merge with theirs") {
  const ExecutionSpec spec =
      resolve_spec("env.A = 'test'\n[defaults]\nrun = 'x'\nenv = { A = 'default', B = 'default' }");
  CHECK(spec.run == "x");
  CHECK(spec.env == KeyValuePairs{{"A", "test"}, {"B", "default"}});
}

TEST_CASE("matching overrides apply in file order") {
  const Variant variant = load_variants(R"(run = 'base'
      override = [{ when.features = 'gpu', run = 'gpu' }, { when = { features = 'ib', cluster = 'ALPHA' }, run = 'ib' },
                  { when.if = 'node.cpus < 64', run = 'small' }])")
                              .at(0);
  CHECK(variant.resolve(make_node()).spec.run == "base");
  CHECK(variant.resolve(make_node({"gpu"})).spec.run == "gpu");
  CHECK(variant.resolve(make_node({"gpu", "ib"})).spec.run == "ib");
}

TEST_CASE("the skip reason lists each false term of requires") {
  const Variant variant =
      load_variants("run = 'x'\nrequires = { features = 'gpu', node.cpus = [8, 16], partition = 'main' }").at(0);
  CHECK(variant.resolve(make_node()).skip_reason == "requires the features gpu and node.cpus 8 or 16");
  CHECK(variant.resolve(make_node({"gpu"})).skip_reason == "requires node.cpus 8 or 16");
}

TEST_CASE("an exclude that depends on the node is rejected") {
  for (const std::string term : {"features = 'gpu'", "if = 'node.cpus > 1'", "if = '{{node.cpus}}'", "node.cpus = 1"}) {
    CAPTURE(term);
    CHECK_THROWS_WITH(load_variants("run = 'x'\nexclude = [{ " + term + " }]"), doctest::Contains("use 'requires'"));
  }
}

TEST_CASE("--set selects one entry of an axis, and can add only a scalar") {
  const std::string keys = "run = 'x'\nmatrix = { n = [1, 2], cc = [{ name = 'gnu' }, { name = 'llvm' }] }";
  CHECK(join_labels(load_variants(keys, {.settings = {"cc=llvm"}})) == "t[n=1,cc=llvm] t[n=2,cc=llvm]");
  CHECK(join_labels(load_variants(keys, {.settings = {"n=9"}})) == "t[n=9,cc=gnu] t[n=9,cc=llvm]");
  CHECK_THROWS_WITH(load_variants(keys, {.settings = {"cc=intel"}}), doctest::Contains("there is no entry 'intel'"));
}

TEST_CASE("a selected test comes after its dependencies, which are also selected") {
  const std::string keys = R"(run = 'x'
      depends_on = ['u[n=2]']
      [[test]]
      name = 'u'
      run = 'x'
      matrix.n = [1, 2])";
  CHECK(join_labels(load_variants(keys)) == "u[n=2] t u[n=1]");
  CHECK(join_labels(load_variants(keys, {.name_globs = {"t"}})) == "u[n=2] t");
}

TEST_CASE("a dependency cycle is rejected even if no test in it is selected") {
  CHECK_THROWS_WITH(load_variants("run = 'x'\ndepends_on = ['t']", {.name_globs = {"other"}}),
                    doctest::Contains("dependency cycle: t -> t"));
}

TEST_CASE("by default expect reads stdout and reject reads both streams") {
  const auto expectations =
      resolve_spec("run = 'x'\nexpect = ['a', { pattern = 'b', in = 'stderr', count = 2 }]\nreject = ['c']")
          .criteria.expectations;
  REQUIRE(expectations.size() == 3);
  CHECK(expectations[0] ==
        Expectation{.pattern = "a", .source = {.stream = OutputSource::Stream::out}, .min_count = 1});
  CHECK(expectations[1] ==
        Expectation{.pattern = "b", .source = {.stream = OutputSource::Stream::err}, .min_count = 2, .max_count = 2});
  CHECK(expectations[2] ==
        Expectation{.pattern = "c", .source = {.stream = OutputSource::Stream::both}, .min_count = 0, .max_count = 0});
}

TEST_CASE("a pattern on a file with a relative path implies private_dir") {
  CHECK(resolve_spec("run = 'x'\nexpect = [{ pattern = 'a', file = 'log' }]").private_dir);
  CHECK_FALSE(resolve_spec("run = 'x'\nexpect = [{ pattern = 'a', file = '/log' }]").private_dir);
}

}  // namespace
}  // namespace slurm_rt
