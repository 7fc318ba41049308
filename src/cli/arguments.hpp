// The arguments that several subcommands take.
#pragma once

#include "cli/parser.hpp"
#include "gridlerp/types/options.hpp"
#include "io/conversion.hpp"

namespace gridlerp::cli {

// Each reads the text of `option`, which it names in errors.
Index parse_whole(std::string_view text, std::string_view option, Index least = 1);
int parse_int(std::string_view text, std::string_view option);
long double parse_real(std::string_view text, std::string_view option);
std::uint32_t parse_mask(std::string_view text, std::string_view option);
/// Such as "1024x1024".
Shape parse_shape(std::string_view text, std::string_view option);

/// The pieces between any of `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// What every subcommand that turns one file into another takes.
struct FileArguments : io::Wishes {
  io::Path in;
  io::Path preview;
  io::Reading reading;
  std::optional<io::Format> out_format;
  /// Unset for "auto".
  std::optional<Device> device;
  bool verbose = false;
};

/// The axis that a number, or a name such as Z, stands for, counted from the start.
int axis_of(const io::Stored& input, std::string_view name);

/// The axes that a command on images acts on, counted from the start: those `named`, or else rows
/// and columns. `count` is how many its other arguments are for, if they say.
std::vector<int> image_axes(const io::Stored& input, const std::vector<std::string>& named,
                            std::optional<int> count);

/// `between` adds any arguments that stand between IN and OUT.
void add_file_arguments(Command& command, FileArguments& given,
                        const std::function<void()>& between = {});
void add_axes_option(Command& command, std::vector<std::string>& axes, const std::string& help);
void add_antialias_option(Command& command, PerAxis<bool>& antialias, std::string_view by_default);
void add_reading_options(Command& command, io::Reading& reading);
void add_device_options(Command& command, std::optional<Device>& device,
                        const std::string& auto_means);

}  // namespace gridlerp::cli
