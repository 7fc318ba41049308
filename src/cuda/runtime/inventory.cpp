#include "cuda/runtime/inventory.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "base/system.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::cuda {
namespace {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream{std::string(text)};
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

/// The few calls that are needed. Each returns 0 for success.
class Nvml {
 public:
  template <class... Arguments>
  bool call(const char* name, Arguments... arguments) const {
    int (*function)(Arguments...) = nullptr;
    return library_ != nullptr && os::find_function(library_, name, function) &&
           function(arguments...) == 0;
  }

  /// None, unless all of them can be described.
  std::vector<Card> cards() const {
    unsigned count = 0;
    if (!call("nvmlDeviceGetCount_v2", &count)) return {};
    std::vector<Card> all(count);
    for (unsigned index = 0; index < count; ++index) {
      if (!describe(index, all[index])) return {};
    }
    return all;
  }

 private:
  bool describe(unsigned index, Card& card) const {
    void* handle = nullptr;
    std::array<char, 96> name{};
    std::array<char, 96> uuid{};
    std::array<unsigned long long, 3> total_free_and_used{};
    int major = 0;
    int minor = 0;
    if (!call("nvmlDeviceGetHandleByIndex_v2", index, &handle) ||
        !call("nvmlDeviceGetName", handle, name.data(), unsigned{sizeof name}) ||
        !call("nvmlDeviceGetUUID", handle, uuid.data(), unsigned{sizeof uuid}) ||
        !call("nvmlDeviceGetMemoryInfo", handle, total_free_and_used.data()) ||
        !call("nvmlDeviceGetCudaComputeCapability", handle, &major, &minor)) {
      return false;
    }
    card = {{0, name.data(), 10 * major + minor, static_cast<Index>(total_free_and_used[0]), ""},
            uuid.data()};
    // CUDA sees the parts of a card that MIG has split.
    unsigned is_split = 0;
    unsigned will_be_split = 0;
    return !call("nvmlDeviceGetMigMode", handle, &is_split, &will_be_split) || is_split == 0;
  }

  void* library_ = os::load_library(os::nvml);
};

}  // namespace

std::string version_text(int version) {
  return concat(version / 1000, ".", version % 1000 / 10);
}

std::string lacks_code(const Build& build, const Gpu& gpu) {
  return concat("this build has no code for the ", gpu.name, " (sm_", gpu.compute_capability,
                "), only for ", build.architectures,
                "; build it again with -DCMAKE_CUDA_ARCHITECTURES=", gpu.compute_capability);
}

std::string driver_too_old_for_ptx(const Build& build, const Gpu& gpu, int driver) {
  return concat("the NVIDIA driver supports CUDA ", version_text(driver), ", but the ", gpu.name,
                " (sm_", gpu.compute_capability, ") needs ", version_text(build.toolkit),
                " to compile this build's PTX; update the driver");
}

std::string find_problem(const Build& build, const Gpu& gpu, int driver) {
  const int card = gpu.compute_capability;
  bool has_ptx = false;
  for (const std::string& entry : split(build.architectures, ' ')) {
    int target = -1;
    const std::string_view kind =
        std::from_chars(entry.data(), entry.data() + entry.size(), target).ptr;
    // Such as "native" and "90a".
    if (target < 0 || !(kind.empty() || kind == "-real" || kind == "-virtual")) return "";
    if (target > card) continue;
    if (kind != "-virtual" && target / 10 == card / 10) return "";
    has_ptx |= kind != "-real";
  }
  if (!has_ptx) return lacks_code(build, gpu);
  return driver < build.toolkit ? driver_too_old_for_ptx(build, gpu, driver) : "";
}

std::optional<std::vector<Gpu>> visible_gpus(const std::vector<Card>& cards, const char* visible,
                                             const char* order) {
  // By default the fastest comes first, by a rule that is not published.
  const bool keeps_order = (order != nullptr && std::string_view(order) == "PCI_BUS_ID") ||
                           std::ranges::all_of(cards, [&](const Card& card) {
                             return card.gpu.name == cards[0].gpu.name;
                           });
  std::vector<std::string> entries = split(visible == nullptr ? "" : visible, ',');
  if (visible == nullptr) {
    while (entries.size() < cards.size()) entries.push_back(concat(entries.size()));
  }
  std::vector<Gpu> gpus;
  std::vector<bool> is_taken(cards.size());
  for (const std::string& entry : entries) {
    std::vector<std::size_t> named;
    for (std::size_t place = 0; place < cards.size(); ++place) {
      if (entry.starts_with("GPU-") ? cards[place].uuid.starts_with(entry)
                                    : keeps_order && entry == concat(place))
        named.push_back(place);
    }
    if (named.size() != 1 || is_taken[named[0]]) return std::nullopt;
    is_taken[named[0]] = true;
    gpus.push_back(cards[named[0]].gpu);
    gpus.back().index = static_cast<int>(gpus.size()) - 1;
  }
  return gpus.empty() ? std::nullopt : std::optional(gpus);
}

std::optional<Inventory> inventory_from_nvml() {
  const Nvml nvml;
  if (!nvml.call("nvmlInit_v2")) return std::nullopt;
  int driver = 0;
  nvml.call("nvmlSystemGetCudaDriverVersion_v2", &driver);
  const std::vector<Card> cards = nvml.cards();
  nvml.call("nvmlShutdown");
  const auto gpus =
      visible_gpus(cards, std::getenv("CUDA_VISIBLE_DEVICES"), std::getenv("CUDA_DEVICE_ORDER"));
  return gpus ? std::optional(Inventory{driver, *gpus}) : std::nullopt;
}

}  // namespace gridlerp::cuda
