-- The history database, format 2. The large tables are keyed so that a new run appends to them, which keeps writes
-- short on NFS.
-- Statuses and verdicts are stored by number, as in the journal.

CREATE TABLE runs (
  id INTEGER PRIMARY KEY, -- the start time, in microseconds since 1970
  name TEXT NOT NULL UNIQUE,
  folder TEXT NOT NULL,
  suites TEXT NOT NULL,
  exit_status INTEGER NOT NULL
);

-- The suites that a run executed in full, with no --name or --tag filter.
CREATE TABLE run_suites (
  suite TEXT,
  run INTEGER,
  PRIMARY KEY (suite, run)
) WITHOUT ROWID;

-- The number of nodes with each verdict.
CREATE TABLE tallies (
  run INTEGER,
  cluster TEXT,
  pass INTEGER,
  fail INTEGER,
  suspect INTEGER,
  untested INTEGER,
  PRIMARY KEY (run, cluster)
) WITHOUT ROWID;

CREATE TABLE status_names (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE verdict_names (id INTEGER PRIMARY KEY, name TEXT NOT NULL);

CREATE TABLE nodes (
  id INTEGER PRIMARY KEY,
  cluster TEXT NOT NULL,
  name TEXT NOT NULL,
  UNIQUE (name, cluster)
);

CREATE TABLE tests (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  label TEXT NOT NULL,
  UNIQUE (label, name)
);

CREATE TABLE series (
  id INTEGER PRIMARY KEY,
  cluster TEXT NOT NULL,
  test INTEGER NOT NULL,
  metric TEXT NOT NULL,
  unit TEXT NOT NULL,
  UNIQUE (cluster, test, metric, unit)
);

-- What a measured value depends on besides its variant: the group size and the --set values.
CREATE TABLE setups (id INTEGER PRIMARY KEY, setup TEXT NOT NULL UNIQUE);

-- Also the index from a node to its runs, which queries use to reach results and measurements by key.
CREATE TABLE verdicts (
  node INTEGER,
  run INTEGER,
  verdict INTEGER NOT NULL,
  reason TEXT,
  PRIMARY KEY (node, run)
) WITHOUT ROWID;

-- A multi-node case has one row for each node, here and in measurements.
CREATE TABLE results (
  run INTEGER,
  node INTEGER,
  case_number INTEGER,
  test INTEGER NOT NULL,
  status INTEGER NOT NULL,
  reason TEXT,
  PRIMARY KEY (run, node, case_number)
) WITHOUT ROWID;

-- The last run in which a test passed or failed on a node. Without it, finding untested nodes would scan all results.
CREATE TABLE latest (
  test INTEGER,
  node INTEGER,
  run INTEGER NOT NULL,
  PRIMARY KEY (test, node)
) WITHOUT ROWID;

CREATE TABLE measurements (
  series INTEGER,
  run INTEGER,
  node INTEGER,
  case_number INTEGER,
  status INTEGER NOT NULL,
  value REAL NOT NULL,
  baseline INTEGER, -- the setup whose baseline includes this value; null if no baseline does
  PRIMARY KEY (series, run, node, case_number)
) WITHOUT ROWID;

-- The summary statistics of each series in each run.
CREATE TABLE spreads (
  series INTEGER,
  run INTEGER,
  count INTEGER NOT NULL,
  min REAL NOT NULL,
  median REAL NOT NULL,
  max REAL NOT NULL,
  setup INTEGER, -- null if unknown
  PRIMARY KEY (series, run)
) WITHOUT ROWID;
