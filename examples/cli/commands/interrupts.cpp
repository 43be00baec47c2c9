// The definitions for interrupts.hpp.
#include "commands/interrupts.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

#include "memsde/io/temporary_file.hpp"

namespace memsde::cli {
namespace {

/// The number of the deferred signal, or 0.
std::atomic<int> deferred_signal = 0;

/// Installs `handler` for each of `signal_numbers`, except those that are ignored, as SIGHUP is under nohup.
void set_signal_handler(std::initializer_list<int> signal_numbers, void (*handler)(int)) {
  for (const int signal_number : signal_numbers) {
    if (std::signal(signal_number, handler) == SIG_IGN) std::signal(signal_number, SIG_IGN);
  }
}

void clean_up_and_terminate(int signal_number) {
  remove_temporary_files();
  std::signal(signal_number, SIG_DFL);
  std::raise(signal_number);
}

void record_stop_request(int signal_number) {
  deferred_signal = signal_number;
  std::signal(signal_number, clean_up_and_terminate);
}

}  // namespace

void install_signal_handlers() {
  set_signal_handler({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGALRM, SIGXCPU, SIGUSR1, SIGUSR2},
                     clean_up_and_terminate);
  std::signal(SIGXFSZ, SIG_IGN);
}

void defer_interrupts() { set_signal_handler({SIGINT, SIGTERM, SIGHUP}, record_stop_request); }

bool is_stop_requested() { return deferred_signal != 0; }

void raise_deferred_interrupt() {
  if (is_stop_requested()) std::raise(deferred_signal);
}

}  // namespace memsde::cli
