// A whole detection without Python, so that a core built for another CPU can run under an emulator.
// tests/native/test_other_cpu.py writes its input, a folder of raw arrays, and checks what it prints.
#include <algorithm>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <fstream>
#include <vector>

#include "clustering/nms.hpp"
#include "network/pass.hpp"
#include "windows/scoring/cascade.hpp"
#include "windows/scoring/linear.hpp"

namespace {

using namespace pedcore;

template <class T>
std::vector<T> read(const char* name) {
  std::vector<T> values(std::filesystem::file_size(name) / sizeof(T));
  std::ifstream(name, std::ios::binary).read(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
  return values;
}

std::unique_ptr<Scorer> read_scorer(Size window) {
  if (std::filesystem::exists("bias")) {
    return std::make_unique<LinearScorer>(Hog(HogSettings{}), read<float>("weights"), read<float>("bias")[0]);
  }
  return std::make_unique<CascadeScorer>(
      Channels(window),
      BoostedTrees{read<int>("plus"), read<int>("minus"), read<int>("limits"), read<std::int8_t>("leaves"),
                   read<int>("floors"), read<float>("leaf_unit")[0]},
      Perceptron{read<int>("planes"), read<std::int8_t>("weights"), read<float>("biases"), read<float>("outputs"),
                 read<float>("offset")[0]},
      read<float>("size_bonus")[0]);
}

// Writes the bytes of every map to a file that is named by its number.
void write_maps(const Image& image) {
  const Network network(read<Layer>("layers"), read<std::int8_t>("weight"), read<std::int32_t>("bias"),
                        read<float>("scale"));
  Pass pass(network, image.size(), Pass::Keep::everything);
  pass.compute_all(image, Flags(Pass::cells_of(image.size()), true), {2, nullptr});
  for (std::size_t map = 0; map < network.maps().size(); ++map) {
    std::ofstream file(std::to_string(map), std::ios::binary);
    Rows& rows = pass.rows(map);
    for (int y = 0; y < rows.size().height; ++y) {
      file.write(reinterpret_cast<const char*>(rows.at(0, y)), rows.size().width * rows.depth());
    }
  }
}

void detect() {
  std::printf("%s\n", instruction_set_name(active_instruction_set()));
  const std::vector<Size> sizes = read<Size>("sizes");  // Of the image, and of any window, stride and padding.
  const std::vector<std::uint8_t> pixels = read<std::uint8_t>("pixels");
  const Image image(PixelView{pixels.data(), sizes[0], 3, sizes[0].width * 3, 3, 1});
  if (sizes.size() == 1) return write_maps(image);
  const Pyramid pyramid(sizes[1], read<Size>("levels"), sizes[2], sizes[3]);
  const Findings found = scan(image, pyramid, *read_scorer(sizes[1]), nullptr, read<float>("floor")[0], {2, nullptr});
  std::vector<ScoredBox> windows;
  for (const Hit& hit : found.hits) {
    std::printf("window %lld %.7f\n", static_cast<long long>(hit.window), hit.score);
    const Place place = pyramid.locate(hit.window);
    const double scale = static_cast<double>(sizes[0].height) / pyramid.levels()[place.level].size.height;
    const Box box{place.corner.x * scale, place.corner.y * scale, sizes[1].width * scale, sizes[1].height * scale};
    windows.push_back({box, hit.score, 1});
  }
  std::stable_sort(windows.begin(), windows.end(), [](const auto& a, const auto& b) { return a.score > b.score; });
  for (const ScoredBox& person : suppress_non_maxima(windows, {0.65, false, false, 0.5})) {
    std::printf("person %.3f %.3f\n", person.box.x, person.box.y);
  }
}

}  // namespace

int main(int count, char** arguments) {
  try {
    if (count > 1) cap_instruction_set(arguments[1]);
    detect();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
