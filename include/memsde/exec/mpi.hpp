// The MPI executor, which distributes tasks among ranks and among each rank's threads.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <functional>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "memsde/exec/result_serialisation.hpp"
#include "memsde/exec/threads.hpp"

namespace memsde {
namespace detail {

/// Throws `std::runtime_error` unless `status`, the return code of `function_name`, is `MPI_SUCCESS`.
/// MPI returns errors only under a non-default error handler, such as `MPI_ERRORS_RETURN`.
inline void check_mpi_status(std::string_view function_name, int status) {
  if (status == MPI_SUCCESS) return;
  std::string description(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  description.resize(MPI_Error_string(status, description.data(), &length) == MPI_SUCCESS ? length : 0);
  throw std::runtime_error(concat(function_name, " failed with error code ", status, ": ", description));
}

}  // namespace detail

/// An executor over the ranks of a communicator. Every rank must make the same call, and every rank gets the
/// whole result, with the same bits as from `Threads`. If a task throws, every rank throws its message.
class Mpi {
 public:
  /// MPI must be initialised. If its thread level is `MPI_THREAD_SINGLE`, as after `MPI_Init`, each rank uses
  /// one thread, and a run that requests more throws `InvalidArgument`.
  explicit Mpi(MPI_Comm communicator = MPI_COMM_WORLD) : communicator_(communicator) {
    int is_initialised = 0;
    int is_finalised = 0;
    detail::check_mpi_status("MPI_Initialized", MPI_Initialized(&is_initialised));
    detail::check_mpi_status("MPI_Finalized", MPI_Finalized(&is_finalised));
    if (is_initialised == 0 || is_finalised != 0)
      detail::throw_invalid_argument("Mpi: MPI is not running. Use run_mpi, or call MPI_Init_thread first.");
    detail::check_mpi_status("MPI_Query_thread", MPI_Query_thread(&thread_level_));
    detail::check_mpi_status("MPI_Comm_rank", MPI_Comm_rank(communicator_, &rank_));
    detail::check_mpi_status("MPI_Comm_size", MPI_Comm_size(communicator_, &rank_count_));
  }

  /// The index of this process in the communicator.
  int rank() const { return rank_; }
  /// The number of processes in the communicator.
  int ranks() const { return rank_count_; }

  /// Runs `tasks` as `Executor` specifies. Throws `InvalidArgument` on every rank if the ranks disagree on
  /// `tasks.identity`, on `tasks.count` or on the size of a task's results.
  ///
  /// Tasks run in batches, which bounds the memory for serialised results. Each rank runs a contiguous range
  /// of a batch, and then every rank merges the whole batch in task order.
  template <class MakeWorker, class Merge = NoMerge>
  void run(const Tasks& tasks, MakeWorker make_worker, Merge merge = {}) const {
    using Worker = decltype(make_worker());
    static_assert(detail::SerialisableWorker<Worker>, "for MPI, an observer's recorder needs `share`");
    constexpr bool has_merge = !std::is_same_v<Merge, NoMerge>;
    std::unique_ptr<Worker> receiver;  // each task's results are deserialised into it
    std::vector<char> initial_bytes;   // a new worker's results, which reset a worker in place of a merge
    Index task_bytes = 1;
    Index thread_count = 0;
    run_and_propagate_exception([&] {
      thread_count = choose_thread_count(tasks.threads);
      receiver = std::make_unique<Worker>(make_worker());
      receiver->share(0, [&](auto values) {
        if (has_merge) detail::ResultSerialiser{initial_bytes}(values);
        task_bytes += static_cast<Index>(values.size_bytes());
      });
    });
    require_same_identity(detail::mix_identity(tasks.identity, tasks.count, task_bytes));
    const Index max_team_size = reduce_max(Threads::team_size({tasks.count, thread_count}));
    const Index batch_size = rank_count_ * std::max(max_team_size, batch_bytes_per_rank / task_bytes);

    for (Index batch_start = 0; batch_start < tasks.count; batch_start += batch_size) {
      const auto get_first_task = [&](Index rank) {
        return batch_start + std::min(batch_size, tasks.count - batch_start) * rank / rank_count_;
      };
      std::vector<char> local_bytes;
      const auto serialise = [&](OffsetWorker<Worker>& local) {
        local.worker.share(local.last_task, detail::ResultSerialiser{local_bytes});
        if (has_merge) local.worker.share(local.last_task, detail::ResultDeserialiser{initial_bytes});
      };
      run_and_propagate_exception([&] {
        const Index local_count = get_first_task(rank_ + 1) - get_first_task(rank_);
        local_bytes.reserve(local_count * task_bytes);
        Threads{}.run(
            {local_count, thread_count},
            [&] { return OffsetWorker<Worker>{make_worker(), get_first_task(rank_)}; }, serialise);
      });
      std::vector<char> received_bytes;
      for (int rank = 0; rank < rank_count_; ++rank) {
        std::vector<char>& bytes = rank == rank_ ? local_bytes : received_bytes;
        broadcast_bytes(bytes, rank);
        if (!has_merge && rank == rank_) continue;
        // NOLINTNEXTLINE(misc-const-correctness): it is unmodified only for a worker without results
        detail::ResultDeserialiser deserialise{bytes};
        for (Index task = get_first_task(rank); task < get_first_task(rank + 1); ++task) {
          receiver->share(task, deserialise);
          merge(*receiver);
        }
      }
    }
  }

 private:
  static constexpr Index batch_bytes_per_rank = Index{16} << 20;

  /// Maps a rank's local task indices to global ones.
  template <class Worker>
  struct OffsetWorker {
    Worker worker;
    Index offset;
    Index last_task = 0;

    void operator()(Index local_task) { worker(last_task = offset + local_task); }
  };

  /// Returns the value of `Tasks::threads` that MPI's thread level permits.
  Index choose_thread_count(Index requested_threads) const {
    detail::require_between("threads", requested_threads, 0, limits::threads);
    if (thread_level_ >= MPI_THREAD_FUNNELED) return requested_threads;
    detail::require(requested_threads <= 1, "Mpi: threads", requested_threads,
                    "0 or 1 under MPI_THREAD_SINGLE. Call MPI_Init_thread with MPI_THREAD_FUNNELED.");
    return 1;
  }

  /// Returns the maximum of `value` over all ranks.
  Index reduce_max(Index value) const {
    auto maximum = static_cast<std::int64_t>(value);
    detail::check_mpi_status("MPI_Allreduce",
                             MPI_Allreduce(MPI_IN_PLACE, &maximum, 1, MPI_INT64_T, MPI_MAX, communicator_));
    return maximum;
  }

  /// Throws on every rank unless all pass the same `identity`. Other libraries take a seed for each rank;
  /// here that would silently mix the paths of different runs.
  void require_same_identity(std::uint64_t identity) const {
    // The ranks agree exactly if each bit is set on all of them or clear on all of them.
    std::array<std::uint64_t, 2> common_bits{identity, ~identity};
    detail::check_mpi_status("MPI_Allreduce", MPI_Allreduce(MPI_IN_PLACE, common_bits.data(), 2, MPI_UINT64_T,
                                                            MPI_BAND, communicator_));
    if (common_bits[0] == ~common_bits[1]) return;
    detail::throw_invalid_argument(
        "Mpi: the arguments differ between ranks. All ranks must pass one seed, the same series, and "
        "the same parameters, initial state, grid and options.");
  }

  /// Replaces `bytes` on every rank with those of rank `root`.
  void broadcast_bytes(std::vector<char>& bytes, int root) const {
    auto size = static_cast<std::int64_t>(bytes.size());
    detail::check_mpi_status("MPI_Bcast", MPI_Bcast(&size, 1, MPI_INT64_T, root, communicator_));
    bytes.resize(size);
    constexpr std::int64_t max_chunk_bytes = 1 << 30;  // MPI's counts have the type int
    for (std::int64_t offset = 0; offset < size; offset += max_chunk_bytes) {
      const auto chunk_bytes = static_cast<int>(std::min(max_chunk_bytes, size - offset));
      detail::check_mpi_status("MPI_Bcast",
                               MPI_Bcast(&bytes[offset], chunk_bytes, MPI_CHAR, root, communicator_));
    }
  }

  /// Calls `work`, and throws on every rank if it threw on any. The lowest failed rank, which has the
  /// earliest task, rethrows its exception, and the other ranks throw a copy of it.
  void run_and_propagate_exception(const std::function<void()>& work) const {
    std::exception_ptr error;
    std::string serialised_error;
    try {
      work();
    } catch (...) {
      error = std::current_exception();
      serialised_error = serialise_exception(error);
    }
    const auto failed_rank = static_cast<int>(-reduce_max(error ? -rank_ : -rank_count_));
    if (failed_rank == rank_count_) return;
    std::vector<char> bytes(serialised_error.begin(), serialised_error.end());
    broadcast_bytes(bytes, failed_rank);
    if (failed_rank == rank_) std::rethrow_exception(error);
    const std::string message(bytes.begin() + 1, bytes.end());
    if (bytes[0] == 'D') throw Diverged(message);
    if (bytes[0] == 'I') throw InvalidArgument(message);
    throw std::runtime_error(message);
  }

  /// Returns a type tag ('D' for `Diverged`, 'I' for `InvalidArgument`, otherwise 'E') and then the message.
  static std::string serialise_exception(const std::exception_ptr& error) try {
    std::rethrow_exception(error);
  } catch (const Diverged& cause) {
    return detail::concat("D", cause.what());
  } catch (const InvalidArgument& cause) {
    return detail::concat("I", cause.what());
  } catch (const std::exception& cause) {
    return detail::concat("E", cause.what());
  } catch (...) {
    return detail::concat("E", "a task threw an exception that is not a std::exception");
  }

  MPI_Comm communicator_;
  int thread_level_ = MPI_THREAD_SINGLE;
  int rank_ = 0;
  int rank_count_ = 1;
};

/// Initialises MPI, calls `body(mpi)`, finalises MPI, and returns the exit status for `main`.
///
/// If `body` throws on any rank, or MPI does not provide `MPI_THREAD_FUNNELED`, it prints the error and
/// aborts all ranks with status 1. Otherwise the remaining ranks would block forever in their next collective
/// call.
template <class Body>
int run_mpi(int& argc, char**& argv, Body body) {
  int provided_level = MPI_THREAD_SINGLE;
  if (const int status = MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided_level);
      status != MPI_SUCCESS) {
    std::cerr << detail::concat("MPI_Init_thread failed with error code ", status, "\n");
    return EXIT_FAILURE;
  }
  std::string prefix;
  try {
    const Mpi mpi;
    prefix = detail::concat("rank ", mpi.rank(), ": ");
    if (provided_level < MPI_THREAD_FUNNELED)
      throw std::runtime_error(
          "run_mpi: MPI provides MPI_THREAD_SINGLE, but MPI_THREAD_FUNNELED is required");
    body(mpi);
  } catch (const std::exception& error) {
    std::cerr << detail::concat(prefix, error.what(), "\n") << std::flush;
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    return EXIT_FAILURE;  // MPI_Abort returns only if it failed
  }
  if (const int status = MPI_Finalize(); status != MPI_SUCCESS) {
    std::cerr << detail::concat(prefix, "MPI_Finalize failed with error code ", status, "\n");
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}

}  // namespace memsde
