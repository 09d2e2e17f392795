#include "network/pass.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "image/resize.hpp"

namespace pedcore {
namespace {

// Roughly, on a fast core.
constexpr double kReadInAMicrosecond = 2e3, kMacsInAMicrosecond = 5e5;

// Where part `part` of `count` things begins, in multiples of `unit`.
std::int64_t part_start(std::int64_t count, int part, int parts, int unit) {
  return std::min(round_up<std::int64_t>(count * part / parts, unit), count);
}

std::int64_t pixels_in(const std::vector<Span>& spans) {
  std::int64_t pixels = 0;
  for (const Span& span : spans) pixels += span.right - span.left;
  return pixels;
}

// Calls visit(y, left, right) for the pixels [begin, end) of `spans`, counted through them all.
template <class Visit>
void for_each_span(const std::vector<Span>& spans, std::int64_t begin, std::int64_t end, const Visit& visit) {
  for (auto span = spans.begin(); end > 0; ++span) {
    const std::int64_t length = span->right - span->left;
    if (begin < length) {
      const auto place = [&](std::int64_t at) {
        return span->left + static_cast<int>(std::clamp<std::int64_t>(at, 0, length));
      };
      visit(span->y, place(begin), place(end));
    }
    begin -= length, end -= length;
  }
}

// How a layer's pixels and its source's bear on each other, with `strided` for a stride of 2.
Link link_of(const Layer& layer, Link strided) {
  return layer.kernel == 1 ? Link::same : layer.stride == 1 ? Link::neighbours : strided;
}

double macs_of_pixel(const Network& network, int map) {
  const Layer& layer = network.layers()[map - 1];
  return static_cast<double>(layer.outputs) * network.maps()[layer.source].channels * layer.kernel * layer.kernel;
}

}  // namespace

Pass::Pass(const Network& network, Size size, Keep keep, int band_pixels)
    : network_(network), keep_(keep), band_rows_(keep == Keep::bands ? band_pixels / size.width + 1 : size.height) {
  maps_.reserve(network.maps().size());
  for (const Network::Map& map : network.maps()) {
    const Size own{divide_up(size.width, map.stride), divide_up(size.height, map.stride)};
    if (!maps_.empty()) macs_in_all_ += macs_of_pixel(network, maps_.size()) * own.width * own.height;
    maps_.push_back({Rows(own, map.depth), __builtin_ctz(map.stride), Flags(own, false), Flags(own, true)});
  }
}

std::vector<Flags> Pass::nothing() const {
  std::vector<Flags> sets;
  sets.reserve(maps_.size());
  for (const Map& map : maps_) sets.emplace_back(map.rows.size(), false);
  return sets;
}

void Pass::start(const Image& image, const Flags& region, const Flags& changed, float tolerance) {
  image_ = &image;
  tolerance_ = changed.all() ? 0 : tolerance;
  macs_done_ = 0;
  maps_[0].stale.add(changed);
  for (Map& map : maps_) map.done = Flags(map.rows.size(), false);
  confine(region);
}

void Pass::confine(const Flags& region) {
  constexpr int kCellOctave = __builtin_ctz(kCell), kOctaves = __builtin_ctz(Network::kMostStride) + 1;
  const Size size = maps_[0].rows.size();
  std::vector<Area> areas(kOctaves);
  const auto derive = [&](int octave, int from, Link link) {
    areas[octave].inside = Flags({divide_up(size.width, 1 << octave), divide_up(size.height, 1 << octave)}, false);
    areas[octave].inside.add(areas[from].inside, link);
  };
  areas[kCellOctave].inside = region;
  for (int octave = kCellOctave - 1; octave >= 0; --octave) derive(octave, octave + 1, Link::repeated);
  for (int octave = kCellOctave + 1; octave < kOctaves; ++octave) derive(octave, octave - 1, Link::merged);
  for (Area& area : areas) area.reach = area.inside;
  bool reached[kOctaves][2] = {};  // By the source's octave, and the layer's stride.
  for (const Layer& layer : network_.layers()) {
    const int octave = maps_[layer.source].octave, down = layer.stride - 1;
    if (layer.kernel == 1 || std::exchange(reached[octave][down], true)) continue;
    areas[octave].reach.add(areas[octave + down].inside, link_of(layer, Link::unstrided));
  }
  for (std::size_t octave = 0; octave < areas_.size(); ++octave) {
    const Flags& inside = areas[octave].inside;
    Flags moved = inside - areas_[octave].inside;
    moved.add(areas_[octave].inside - inside);
    for (Map& map : maps_) {
      if (map.octave == static_cast<int>(octave)) map.stale.add(moved);
    }
  }
  areas_ = std::move(areas);
}

std::vector<Flags> Pass::needs_of(std::vector<Flags> needs) const {
  for (std::size_t map = maps_.size() - 1; map > 0; --map) {
    const Layer& layer = network_.layers()[map - 1];
    if (needs[map].none()) continue;
    // Most maps are needed in all of the region. The full set stands for that, as it costs nothing to pass on.
    if (needs[map].holds(inside(map))) needs[map] = Flags(needs[map].size(), true);
    needs[map].remove(maps_[map].done);
    const Flags computed = needs[map].all() ? needs[map] : needs[map] & inside(map);
    if (!maps_[layer.source].done.all()) needs[layer.source].add(computed, link_of(layer, Link::unstrided));
    if (layer.added > 0 && !maps_[layer.added].done.all()) {
      needs[layer.added].add(computed, shrinking(network_.is_half(layer.added, map)));
    }
  }
  needs[0].remove(maps_[0].done);
  return needs;
}

void Pass::compute(std::vector<Flags> wanted, Team& team) {
  const std::vector<Flags> needs = needs_of(std::move(wanted));
  const int height = maps_[0].rows.size().height, maps = static_cast<int>(maps_.size());
  if (keep_ != Keep::bands) {
    for (int map = 0; map < maps; ++map) update(map, needs[map], team);
    return;
  }
  while (maps_[0].made < height) {
    advance_band(0, needs[0], std::min(maps_[0].made + band_rows_, height), team);
    for (int map = 1; map < maps; ++map) {
      advance_band(map, needs[map], rows_possible(map), team);
    }
  }
}

void Pass::compute_all(const Image& image, const Flags& region, const Workers& workers) {
  start(image, region, Flags(maps_[0].rows.size(), true), 0);
  std::vector<Flags> everything = nothing();
  for (Flags& pixels : everything) pixels = Flags(pixels.size(), true);
  Team::gather(workers, [&](Team& team) { compute(everything, team); });
}

int Pass::rows_possible(int map) const {
  const Layer& layer = network_.layers()[map - 1];
  const int height = maps_[map].rows.size().height;
  const auto whole = [](const Rows& rows) { return rows.end() == rows.size().height; };
  const Rows& source = maps_[layer.source].rows;
  int end = whole(source) ? height : divide_up(std::max(source.end() - layer.kernel / 2, 0), layer.stride);
  if (layer.added > 0 && !whole(maps_[layer.added].rows)) {
    end = std::min(end, (network_.is_half(layer.added, map) ? 2 : 1) * maps_[layer.added].rows.end());
  }
  return end;
}

int Pass::first_row_read(int map) const {
  if (network_.maps()[map].in_floats) return -1;
  int first = maps_[map].rows.end();
  for (std::size_t reader = map + 1; reader < maps_.size(); ++reader) {
    const Layer& layer = network_.layers()[reader - 1];
    const int row = maps_[reader].made * network_.maps()[reader].stride / network_.maps()[map].stride;
    if (layer.source == map || layer.added == map) first = std::min(first, row - 1);
  }
  return first;
}

void Pass::advance_band(int map, const Flags& needed, int end, Team& team) {
  Rows& rows = maps_[map].rows;
  const bool in_floats = network_.maps()[map].in_floats;
  const int top = maps_[map].made, held = in_floats ? rows.size().height : end;
  if (end <= top) return;
  if (held > rows.end()) rows.hold(first_row_read(map), held, in_floats);
  fill(map, needed & reach(map), top, end, team);
  maps_[map].made = end;
}

void Pass::update(int map, const Flags& needed, Team& team) {
  if (needed.none()) return;
  Map& own = maps_[map];
  const int height = own.rows.size().height;
  if (own.rows.end() == 0) own.rows.hold(-1, height, keep_ == Keep::everything);
  own.done.add(needed);
  if (keep_ == Keep::everything) {
    const Flags pixels = own.stale & needed & reach(map);
    if (pixels.none()) return;
    own.stale.remove(pixels);
    mark_readers(map, fill(map, pixels, 0, height, team));
    return;
  }
  fill(map, needed & reach(map), 0, height, team);
  if (map == 0) return;
  release_if_read(network_.layers()[map - 1].source);
  release_if_read(network_.layers()[map - 1].added);
}

void Pass::mark_readers(int map, const Flags& changed) {
  for (std::size_t reader = map + 1; reader < maps_.size(); ++reader) {
    const Layer& layer = network_.layers()[reader - 1];
    Flags& stale = maps_[reader].stale;
    if (layer.source == map) stale.add(changed, link_of(layer, Link::strided));
    if (layer.added == map) stale.add(changed, enlarging(network_.is_half(map, reader)));
  }
}

void Pass::release_if_read(int map) {
  for (std::size_t reader = 1; reader < maps_.size(); ++reader) {
    const Layer& layer = network_.layers()[reader - 1];
    if ((layer.source == map || layer.added == map) && !maps_[reader].done.all()) return;
  }
  if (map >= 0) maps_[map].rows.release();
}

// Writes `pixels` in the rows [top, end), and returns those that have changed.
Flags Pass::fill(int map, const Flags& pixels, int top, int end, Team& team) {
  Rows& rows = maps_[map].rows;
  const Flags computed = pixels & inside(map);
  Flags changed = pixels - computed;
  for (const auto [y, left, right] : changed.spans(top, end)) {
    std::memset(rows.at(left, y), 0, static_cast<std::size_t>(right - left) * rows.depth());
  }
  const bool compared = tolerance_ > 0 && map > 0 && !network_.maps()[map].in_floats;
  if (map == 0) {
    read_image(computed, top, end, team);
  } else {
    convolve(map, computed, top, end, compared ? &changed : nullptr, team);
  }
  return compared ? changed : pixels;
}

void Pass::read_image(const Flags& pixels, int top, int end, Team& team) {
  Rows& rows = maps_[0].rows;
  const Size size = rows.size();
  const Image& image = image_->halved_towards(size);
  const bool as_it_is = image.size() == size;
  const int last_channel = image.channels() - 1;
  const auto mix_input = convolution_kernels().mix_input;
  const std::vector<Span> all = pixels.spans(top, end);
  const std::int64_t total = pixels_in(all);
  if (total == 0) return;
  const int parts = team.parts_for(total / kReadInAMicrosecond);  // So no part is empty.
  team.step(parts, [&](int part) {
    std::vector<Span> spans;
    spans.reserve(all.size());
    for_each_span(all, part_start(total, part, parts, 1), part_start(total, part + 1, parts, 1),
                  [&](int y, int left, int right) { spans.push_back({y, left, right}); });
    const std::ptrdiff_t pitch = size.width + kWidestVectorBytes;
    Buffer<std::uint8_t> line(3 * pitch);
    std::uint8_t* const resized[] = {line.data(), line.data() + pitch, line.data() + 2 * pitch};
    RowResizer resizer;
    // Only the strips of columns that have some of the pixels are resized, and only in the rows that have.
    for (const Span strip : pixels.columns(spans.front().y, spans.back().y + 1).spans()) {
      if (!as_it_is) resizer.start(image, size, strip.left, strip.right - strip.left, Border::replicate);
      int resized_row = -1;
      for (const Span span : spans) {
        if (span.left < strip.left || span.right > strip.right) continue;
        if (!as_it_is && std::exchange(resized_row, span.y) != span.y) resizer.read(span.y, resized);
        const auto plane = [&](int channel) {
          return as_it_is ? image.row(channel, span.y) + span.left : resized[channel] + (span.left - strip.left);
        };
        mix_input(plane(0), plane(last_channel / 2), plane(last_channel), span.right - span.left,
                  rows.at(span.left, span.y));
      }
    }
  });
}

// With `changed`, a pixel is replaced only if it differs by more than the tolerance, and is then added to that set.
void Pass::convolve(int map, const Flags& pixels, int top, int end, Flags* changed, Team& team) {
  const Layer& layer = network_.layers()[map - 1];
  const Convolution convolution = network_.packed()[map - 1].view();
  const ConvolutionKernels& kernels = convolution_kernels();
  Rows &source = maps_[layer.source].rows, &target = maps_[map].rows;
  Rows* added = layer.added > 0 ? &maps_[layer.added].rows : nullptr;
  const bool paired = convolution.paired_depth > 0, halving = added && network_.is_half(layer.added, map);
  const int depth = target.depth(), margin = layer.kernel / 2;
  // A cell reads hundreds of pixels of the fine maps, so their errors mostly cancel.
  const int slack = network_.maps()[map].stride <= 8 ? 8 : 1;
  const int limit = static_cast<int>(tolerance_ * static_cast<float>(slack * layer.outputs));
  const std::vector<Span> spans = pixels.spans(top, end);
  const std::int64_t total = pixels_in(spans);
  macs_done_ += total * macs_of_pixel(network_, map);
  const int parts = team.parts_for(total * macs_of_pixel(network_, map) / kMacsInAMicrosecond);
  std::vector<std::vector<Point>> replaced(parts);

  team.step(parts, [&](int part) {
    PixelList list;
    // Pixels that may not have changed enough are computed aside.
    Buffer<std::uint8_t> aside, terms;
    std::uint8_t* kept[PixelList::kRoom];
    Point places[PixelList::kRoom];
    if (changed) replaced[part].reserve(total / parts);
    if (changed) aside.reserve_uninitialised(static_cast<std::size_t>(PixelList::kMost) * depth);
    if (paired) terms.reserve_uninitialised(std::size_t{PixelList::kBatch} * PixelList::kTermBytes * source.depth());
    std::uint8_t nowhere[Network::kMostChannels + kWidestVectorBytes] =
        {};  // For pixels that only fill a pair or a tile.
    const auto pad = [&](int count) {
      for (int i = list.count; i < list.count + count; ++i) {
        list.source[i] = list.source[list.count - 1];
        list.added[i] = list.target[i] = nowhere;
      }
    };
    const auto flush = [&] {
      pad(PixelList::kLargestTile);
      kernels.convolve(convolution, source.pitch(), list, terms.data());
      if (changed) {
        int moved[PixelList::kMost];
        const int count = kernels.keep_changed(list, depth, limit, kept, moved);
        std::vector<Point>& some = replaced[part];
        some.resize(some.size() + count);
        std::transform(moved, moved + count, some.end() - count, [&](int i) { return places[i]; });
      }
      list.count = 0;
    };
    const auto start = [&](int of) { return part_start(total, of, parts, PixelList::kLargestTile); };
    for_each_span(spans, start(part), start(part + 1), [&](int y, int left, int right) {
      for (int x = left; x < right;) {
        const int count = list.count, length = std::min(right - x, PixelList::kMost - count);
        const auto count_up = [&](auto** addresses, const std::uint8_t* first, int step) {
          kernels.count_up(first, step, length, static_cast<void*>(addresses + count));
        };
        count_up(list.source, source.at(x * layer.stride - margin, y * layer.stride - margin),
                 layer.stride * source.depth());
        count_up(list.target, changed ? aside.data() + count * depth : target.at(x, y), depth);
        if (added && !halving) count_up(list.added, added->at(x, y), depth);
        for (int i = 0; halving && i < length; ++i) list.added[count + i] = added->at((x + i) / 2, y / 2);
        if (changed) {
          count_up(kept, target.at(x, y), depth);
          // Most spans are this short, so the loop's end is easy to predict.
          for (int i = 0; i < round_up(length, 8); ++i) places[count + i] = {x + i, y};
        }
        x += length, list.count += length;
        if (paired && list.count % 2) {
          pad(1);
          kept[list.count++] = nowhere;  // Its target too, so it never differs.
        }
        if (list.count == PixelList::kMost) flush();
      }
    });
    if (list.count) flush();
  });
  for (const std::vector<Point>& some : replaced) {
    if (!some.empty()) changed->add(some);
  }
}

}  // namespace pedcore
