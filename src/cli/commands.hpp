// Each subcommand adds itself to the program.
#pragma once

#include "cli/parser.hpp"

namespace gridlerp::cli {

void add_resample(Command& program);
void add_interp(Command& program);
void add_rebin(Command& program);
void add_resize(Command& program);
void add_sample(Command& program);
void add_affine(Command& program);
void add_info(Command& program);
void add_bench(Command& program);

}  // namespace gridlerp::cli
