#include <fstream>
#include <sstream>
#include <vector>

#include "base/integer.hpp"
#include "base/system.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::os {
namespace {

struct Mount {
  /// The group that is seen at `point`. In a container it need not be the topmost.
  std::string group;
  std::string point;
  /// Each between commas. Version 2 has one, with no name.
  std::string controllers;
};

std::vector<Mount> read_mounts(const std::string& root) {
  std::vector<Mount> mounts;
  std::ifstream file(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    const std::size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    Mount& mount = mounts.emplace_back();
    std::string skipped;
    std::string type;
    std::string options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> mount.group >> mount.point;
    std::istringstream(line.substr(dash)) >> skipped >> type >> skipped >> options;
    mount.controllers = concat(",", type == "cgroup" ? options : "", ",");
    if (mount.group == "/") mount.group.clear();
  }
  return mounts;
}

void tighten(CgroupLimits& limits, const std::string& folder) {
  // No limit is written as "max" or -1.
  const auto lower = [&](Index& limit, const char* name) {
    Index value = 0;
    if (std::ifstream(folder + name) >> value && value >= 0) limit = std::min(limit, value);
  };
  lower(limits.memory, "/memory.max");
  lower(limits.swap, "/memory.swap.max");
  lower(limits.memory, "/memory.limit_in_bytes");
  lower(limits.memory_and_swap, "/memory.memsw.limit_in_bytes");

  Index quota = 0;
  Index period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) limits.cores = std::min(limits.cores, divide_up(quota, period));
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& root) {
  CgroupLimits limits;
  const std::vector<Mount> mounts = read_mounts(root);
  std::ifstream file(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, group)) {
    for (const Mount& mount : mounts) {
      const bool serves =
          mount.controllers.find(concat(",", controllers, ",")) != std::string::npos;
      if (!serves || !(group + "/").starts_with(mount.group + "/")) continue;
      const std::string top = root + mount.point;
      std::string below = group == "/" ? "" : group.substr(mount.group.size());
      for (; !below.empty(); below.erase(below.rfind('/'))) tighten(limits, top + below);
      tighten(limits, top);
    }
  }
  return limits;
}

}  // namespace gridlerp::os
