#include <windows.h>

#include <shellapi.h>

#include <atomic>
#include <clocale>
#include <cstdlib>
#include <new>

#include "base/system.hpp"

namespace gridlerp::os {
namespace {

void (*last_duty)() = nullptr;
std::string_view lost_page_message;
UINT consoles_encoding = 0;

/// The console outlives the program.
void restore_console() {
  if (consoles_encoding != 0) SetConsoleOutputCP(consoles_encoding);
}

LONG WINAPI end_on_lost_page(EXCEPTION_POINTERS* fault) {
  if (fault->ExceptionRecord->ExceptionCode != EXCEPTION_IN_PAGE_ERROR)
    return EXCEPTION_CONTINUE_SEARCH;
  // Several threads may meet it at once, and only the first reports.
  static std::atomic_flag is_reported;
  while (is_reported.test_and_set()) Sleep(INFINITE);
  last_duty();
  write_some(standard_error, lost_page_message);
  restore_console();
  std::_Exit(1);
}

/// The next handler ends the process.
BOOL WINAPI end_on_signal(DWORD /*signal*/) {
  last_duty();
  restore_console();
  return FALSE;
}

std::string utf8_of(const wchar_t* text) {
  std::string bytes(WideCharToMultiByte(CP_UTF8, 0, text, -1, nullptr, 0, nullptr, nullptr), '\0');
  WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes.data(), static_cast<int>(bytes.size()), nullptr,
                      nullptr);
  bytes.pop_back();
  return bytes;
}

}  // namespace

std::vector<std::string> start_program(int count, char** /*arguments*/) {
  // MSVC's paths follow the locale. MinGW's are in UTF-8 already.
  std::setlocale(LC_CTYPE, ".UTF8");
  consoles_encoding = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit(restore_console);
  // For the escapes of the progress bar.
  const HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
  if (DWORD mode = 0; GetConsoleMode(errors, &mode))
    SetConsoleMode(errors, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);

  // Those that `main` gets have lost any letter that the local code page lacks.
  wchar_t** const wide = CommandLineToArgvW(GetCommandLineW(), &count);
  if (wide == nullptr) throw std::bad_alloc();
  std::vector<std::string> words(count);
  std::transform(wide, wide + count, words.begin(), utf8_of);
  LocalFree(wide);
  return words;
}

void on_sudden_end(void (*clean_up)(), const char* lost_page) {
  last_duty = clean_up;
  lost_page_message = lost_page;
  AddVectoredExceptionHandler(0, end_on_lost_page);
  SetConsoleCtrlHandler(end_on_signal, TRUE);
}

}  // namespace gridlerp::os
