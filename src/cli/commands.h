#pragma once

// Each function adds one command to `program`, and is defined in the file of that command.

#include "command.h"

namespace slurm_rt {

void declare_health(CommandLine& program);
void declare_node_request_command(CommandLine& group);
void declare_import(CommandLine& program);
void declare_run(CommandLine& program);
void declare_nodes(CommandLine& program);
void declare_list(CommandLine& program);
void declare_validate(CommandLine& program);
void declare_status(CommandLine& program);
void declare_resume(CommandLine& program);
void declare_cancel(CommandLine& program);
void declare_rerun(CommandLine& program);
void declare_report(CommandLine& program);
void declare_history(CommandLine& program);
void declare_compare(CommandLine& program);
void declare_vet(CommandLine& program);
void declare_service(CommandLine& program);
void declare_doctor(CommandLine& program);
void declare_complete(CommandLine& program);
void declare_help(CommandLine& program);

}  // namespace slurm_rt
