// The command line's grammar. CLI11 is slow to compile, so only parser.cpp includes it.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>

namespace CLI {
class App;
}

namespace gridlerp::cli {

class Command {
 public:
  using Take = std::function<void(const std::string&)>;

  explicit Command(CLI::App& app) : app_(app) {}

  /// Adds a subcommand, which calls `run` once all its arguments have been taken.
  Command add(const std::string& name, const std::string& summary, const std::string& example,
              std::function<void()> run);

  enum class Count { one, at_most_one, any };
  void positional(const std::string& name, Count count, const std::string& help, Take take);

  /// The help's heading for the options added from here on.
  void heading(const std::string& text) { heading_ = text; }
  void option(const std::string& name, const std::string& value, const std::string& help,
              const Take& take);
  void flag(const std::string& name, const std::string& help, bool& target);
  /// Allows at most one of these options.
  void exclusive(std::initializer_list<const char*> names);

 private:
  CLI::App& app_;
  std::string heading_ = "Options";
};

/// Runs the subcommand that the arguments name, and returns the exit status.
int parse_and_run(const std::vector<std::string>& words,
                  const std::function<void(Command&)>& add_commands);

}  // namespace gridlerp::cli
