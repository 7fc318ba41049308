#include "cli/parser.hpp"

#include <CLI/CLI.hpp>

#include "gridlerp/gridlerp.hpp"
#include "gridlerp/types/message.hpp"

namespace gridlerp::cli {
namespace {

void check_subcommand(CLI::App& app, std::string_view typed) {
  std::vector<const char*> names;
  for (const CLI::App* known : app.get_subcommands({})) names.push_back(known->get_name().c_str());
  try {
    find_name("subcommand", typed, names);
  } catch (const ValueError& error) {
    throw CLI::ValidationError(error.what());
  }
}

}  // namespace

Command Command::add(const std::string& name, const std::string& summary,
                     const std::string& example, std::function<void()> run) {
  return Command(*app_.add_subcommand(name, summary)
                      ->footer("Example:\n  " + example)
                      ->callback(std::move(run)));
}

void Command::positional(const std::string& name, Count count, const std::string& help, Take take) {
  if (count != Count::any) {
    app_.add_option_function<std::string>(name, take, help)
        ->type_name("")
        ->required(count == Count::one);
    return;
  }
  const auto take_each = [take = std::move(take)](const std::vector<std::string>& values) {
    for (const std::string& value : values) take(value);
  };
  app_.add_option_function<std::vector<std::string>>(name, take_each, help)->type_name("");
}

void Command::option(const std::string& name, const std::string& value, const std::string& help,
                     const Take& take) {
  app_.add_option_function<std::string>(name, take, help)->type_name(value)->group(heading_);
}

void Command::flag(const std::string& name, const std::string& help, bool& target) {
  app_.add_flag_callback(name, [&target] { target = true; }, help)->group(heading_);
}

void Command::exclusive(std::initializer_list<const char*> names) {
  for (const auto* first = names.begin(); first != names.end(); ++first) {
    for (const auto* second = first + 1; second != names.end(); ++second) {
      app_.get_option(*first)->excludes(app_.get_option(*second));
    }
  }
}

int parse_and_run(const std::vector<std::string>& words,
                  const std::function<void(Command&)>& add_commands) {
  CLI::App app("Interpolates gridded data, exactly and at the speed of memory.", "gridlerp");
  app.set_version_flag("--version", "gridlerp " + std::string(version()));
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return "gridlerp: " + std::string(error.what()) + " (see --help)\n";
  });
  Command program(app);
  add_commands(program);
  try {
    if (words.size() > 1 && !words[1].starts_with('-')) check_subcommand(app, words[1]);
    // CLI11 takes them last first, and without the program's name.
    app.parse(std::vector(words.rbegin(), words.rend() - 1));
    if (app.get_subcommands().empty()) throw CLI::RequiredError::Subcommand(1);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return 0;
}

}  // namespace gridlerp::cli
