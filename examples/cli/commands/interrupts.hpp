// The command's signal handling.
#pragma once

namespace memsde::cli {

/// Makes each signal that terminates the process remove the temporary output files first. Also ignores
/// SIGXFSZ, so that exceeding the file size limit is reported like any other failed write.
void install_signal_handlers();

/// Makes SIGINT, SIGTERM and SIGHUP only request a stop, so that a fit can save its best model. A second
/// signal of the same number terminates the process.
void defer_interrupts();

/// Returns whether a signal has arrived since `defer_interrupts`.
bool is_stop_requested();

/// Terminates the process with the deferred signal, if there is one, so that a calling script stops too.
void raise_deferred_interrupt();

}  // namespace memsde::cli
