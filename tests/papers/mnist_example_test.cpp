#include "../../examples/score/idx_file.hpp"

#include "support/files.hpp"
#include "support/score_models.hpp"

TEST_CASE("IDX images load plain or gzipped, and any other file is rejected with its cause") {
  using namespace std::string_literals;
  const TemporaryDirectory directory;
  const std::string contents = "\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x03"s + "abcde\xff";
  gzFile zipped = gzopen((directory / "whole.gz").c_str(), "wb");
  gzwrite(zipped, contents.data(), static_cast<unsigned>(contents.size()));
  gzclose(zipped);
  for (const auto& path : {directory.write("whole", contents), directory / "whole.gz"}) {
    const idx::Images images = idx::read_images(path);
    CHECK(images.height == 1);
    CHECK(images.pixels.cast<int>() == Eigen::MatrixXi{{97, 98, 99}, {100, 101, 255}});
  }

  const auto read = [&](const std::string& bytes) {
    return idx::read_images(directory.write("other", bytes));
  };
  const std::string packed = read_file(directory / "whole.gz");
  CHECK_THROWS_WITH(read(contents.substr(0, 20)), contains_substring("truncated"));
  CHECK_THROWS_WITH(read(packed.substr(0, packed.size() - 3)), contains_substring("unexpected end of file"));
  CHECK_THROWS_WITH(read(contents + "x"), contains_substring("longer than its header"));
  CHECK_THROWS_WITH(read(std::string(contents).replace(3, 1, "\x01")), contains_substring("labels"));
  CHECK_THROWS_WITH(read("<!DOCTYPE html><html>404</html>"), contains_substring("magic number"));
  CHECK_THROWS_WITH(read(""), contains_substring("under 16 bytes"));
  CHECK_THROWS_WITH(idx::read_images(directory / "absent"), contains_substring("No such file"));
}

TEST_CASE("The MNIST example trains, scores, draws, and resumes from its checkpoints") {
  using namespace std::string_literals;
  const TemporaryDirectory directory;
  const auto pixels = draw_random_pixels(40, 16);
  directory.write("T10K-images.idx3-ubyte", "\0\0\x08\x03\0\0\0\x28\0\0\0\x04\0\0\0\x04"s +
                                                std::string(pixels.data(), pixels.data() + pixels.size()));
  const auto run = [&](const std::string& arguments) {
    const std::string quoted_directory = " '" + (directory / "").string() + "'";
    // NOLINTNEXTLINE(bugprone-command-processor): the shell redirects the output
    const int status = std::system((MEMSDE_MNIST + quoted_directory + quoted_directory + "out " + arguments +
                                    " >" + quoted_directory + "log 2>&1")
                                       .c_str());
    return std::to_string(WEXITSTATUS(status)) + ": " + read_file(directory / "log");
  };
  CHECK_THAT(run("3 0.3"), contains_substring("0: 36 images for training, 4 held out") &&
                               contains_substring("after 3 steps"));
  CHECK(read_file(directory / "out/samples.png").starts_with("\x89PNG"));
  CHECK_THAT(run("2 0.3"), contains_substring("at least the 3"));
  CHECK_THAT(run("3 0.3"), contains_substring("after 3 steps"));
  std::filesystem::copy(directory / "out/0.3.json", directory / "out/0.8.json");
  CHECK_THAT(run("3 0.8"), contains_substring("another setting"));
  directory.write("train-images-idx3-ubyte.gz.part", "");
  CHECK_THAT(run("3 0.3"), contains_substring("2: the train set is"));
  CHECK_THAT(run("2 pink"), contains_substring("2: SETTING is \"pink\""));
}
