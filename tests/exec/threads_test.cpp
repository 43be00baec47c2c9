// Tests of the thread executor, the block partition and the identity hash.
#include "memsde/exec/threads.hpp"

#include <numeric>
#include <vector>

#include "memsde/exec/blocks.hpp"
#include "memsde/exec/result_serialisation.hpp"
#include "support/catch.hpp"

using namespace memsde;

namespace {

/// A worker that records the last task that it ran.
struct LastTaskRecorder {
  Index task = -1;
  void operator()(Index next) { task = next; }
};

}  // namespace

TEST_CASE("merges run in task order") {
  static_assert(Executor<Threads>);
  std::vector<Index> expected(200);
  std::ranges::iota(expected, 0);
  for (const Index threads : {0, 1, 2, 7}) {
    std::vector<Index> merged;
    Threads{}.run(
        {200, threads}, [] { return LastTaskRecorder{}; },
        [&](const LastTaskRecorder& worker) { merged.push_back(worker.task); });
    CHECK(merged == expected);
  }
}

TEST_CASE("the earliest task's exception reaches the caller") {
  const auto make_failing_worker = [] {
    return [](Index task) {
      if (task >= 13) throw std::runtime_error(std::to_string(task));
    };
  };
  for (const Index threads : {1, 2, 7}) {
    CHECK_THROWS_WITH(Threads{}.run({100, threads}, make_failing_worker), "13");
    CHECK_THROWS_WITH(Threads{}.run({100, threads}, make_failing_worker, [](const auto&) {}), "13");
  }
  CHECK_THROWS_WITH(Threads{}.run({1, -1}, make_failing_worker), contains_substring("threads is -1"));
}

TEST_CASE("mix_identity depends on order, fractions and signs") {
  using detail::mix_identity;
  CHECK(mix_identity(1, 2) != mix_identity(2, 1));
  CHECK(mix_identity(0) != mix_identity(0, 0));
  CHECK(mix_identity(0.25) != mix_identity(0.5));
  CHECK(mix_identity(1.0, 1.0) != mix_identity(-1.0, -1.0));
}

TEST_CASE("blocks cover every item once") {
  for (const Index item_count : {1, 15, 16, 17, 4096, 100'001}) {
    const detail::BlockPartition partition(item_count, 16);
    Index next = 0;
    for (Index task = 0; task < partition.tasks(); ++task) {
      partition.for_each_block(task, [&](const Block& block) {
        REQUIRE(block.first == next);
        REQUIRE(block.live == std::min<Index>(16, item_count - next));
        next += block.live;
      });
    }
    CHECK(next == item_count);
  }
}
