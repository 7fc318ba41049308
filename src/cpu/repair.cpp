#include "cpu/repair.hpp"

#include "cpu/thread_pool.hpp"
#include "cpu/tuning.hpp"
#include "plan/repair_tile.hpp"

namespace gridlerp::cpu {

void repair(const plan::RepairPass& pass) {
  parallel_for(pass.lines.elements() * pass.tiles_a_line(), tuning::repair_tile_cost,
               [&](Index next, Index end) {
                 for (; next < end; ++next) {
                   const plan::RepairTile tile(pass, next);
                   const auto [any, all] = tile.census(0, 1);
                   for (int output = 0, outputs = any ? tile.outputs() : 0; output < outputs;
                        ++output)
                     tile.repair(output, all);
                 }
               });
}

}  // namespace gridlerp::cpu
