#include "network/search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <utility>

namespace pedcore {
namespace {

constexpr int kMostZooms = 16, kBandPixels = 1 << 19;
constexpr double kMostWholePixels = 2.5e6, kMostKeptPixels = 12e6;

double pixels_in(Size size) { return static_cast<double>(size.width) * size.height; }

Size cells_of(const Network& network, const Zoom& zoom, int head) {
  const int stride = network.maps()[network.heads()[head].map].stride;
  return {divide_up(zoom.size.width, stride), divide_up(zoom.size.height, stride)};
}

// Works through the heads of one pass, from the coarsest, since each says where the next is worth computing.
class HeadReader {
 public:
  HeadReader(const Network& network, const Zoom& zoom, std::int64_t first_site, const std::uint8_t* mask)
      : network_(network), zoom_(zoom), heads_(static_cast<int>(network.heads().size())), end_(first_site) {
    for (int head = 0; head < heads_; ++head) {
      const Size cells = cells_of(network, zoom, head);
      const bool has_sites = head >= zoom.first_head;
      reported_.push_back(has_sites && mask ? Flags(cells, mask + end_) : Flags(cells, has_sites));
      first_sites_.push_back(end_);
      if (has_sites) end_ += static_cast<std::int64_t>(pixels_in(cells));
    }
  }

  std::int64_t end() const { return end_; }
  bool reports() const { return !std::all_of(reported_.begin(), reported_.end(), std::mem_fn(&Flags::none)); }

  // Adds the hits, and returns the greatest length in the two coarsest heads, which are computed whole if `calling`.
  double read(Pass& pass, float floor, bool calling, Team& team, std::vector<CellHit>& hits) const {
    std::vector<Flags> wanted = reported_;
    for (int head = 0; head < heads_; ++head) {
      if (calling && head >= heads_ - 2) wanted[head] = Flags(wanted[head].size(), true);
      if (is_called(head)) wanted[head + 1].add(widened(wanted[head], Link::merged, head + 1));
    }
    if (pass.keep() == Pass::Keep::bands) pass.compute(wanted, team);
    double longest = 0;
    for (int head = heads_ - 1; head >= 0; --head) {
      if (is_called(head)) wanted[head].keep(called_by(pass, wanted[head + 1], head));
      if (pass.keep() != Pass::Keep::bands) {
        std::vector<Flags> alone(heads_);
        alone[head] = wanted[head];
        pass.compute(alone, team);
      }
      for_each_cell(pass, wanted[head], head, floor, [&](std::int64_t cell, int x, int y, const float* values) {
        const Box box = decode(x, y, values, head);
        const double length = std::max(box.width, box.height);
        if (head >= heads_ - 2 && values[0] >= kCallingLogit) longest = std::max(longest, length);
        if (length < zoom_.least || length >= zoom_.most || !reported_[head].has(cell)) return;
        const auto [width, height] = zoom_.size;
        const Box shares{box.x / width, box.y / height, box.width / width, box.height / height};
        hits.push_back({first_sites_[head] + cell, shares, values[0]});
      });
    }
    return longest;
  }

 private:
  bool is_called(int head) const { return head + 1 < heads_ && std::isfinite(network_.heads()[head].level); }

  Flags widened(const Flags& cells, Link link, int head) const {
    Flags linked(cells_of(network_, zoom_, head), false);
    linked.add(cells, link);
    return linked;
  }

  Flags called_by(Pass& pass, const Flags& computed, int head) const {
    Flags calling(computed.size(), false);
    std::uint8_t* bytes = calling.open();
    for_each_cell(pass, computed, head + 1, network_.heads()[head].level,
                  [&](std::int64_t cell, int, int, const float*) { bytes[cell] = 1; });
    calling.settle();
    return widened(calling, Link::repeated, head);
  }

  template <class Visit>
  void for_each_cell(Pass& pass, const Flags& cells, int head, float floor, const Visit& visit) const {
    Rows& rows = pass.rows(network_.heads()[head].map);
    for_each_run(cells, 0, static_cast<std::int64_t>(pixels_in(rows.size())), [&](int y, int left, int right) {
      const auto* values = reinterpret_cast<const float*>(rows.at(left, y));
      for (int x = left; x < right; ++x, values += kHeadFloats) {
        if (values[0] >= floor) visit(std::int64_t{y} * rows.size().width + x, x, y, values);
      }
    });
  }

  Box decode(int x, int y, const float* values, int head) const {
    const double stride = network_.maps()[network_.heads()[head].map].stride;
    const auto side = [&](double logarithm) { return 4 * stride * std::exp(std::min(logarithm, 4.0)); };
    const double width = side(values[3]), height = side(values[4]);
    return {(x + 0.5 + values[1]) * stride - width / 2, (y + 0.5 + values[2]) * stride - height / 2, width, height};
  }

  static constexpr float kCallingLogit = -3;
  const Network& network_;
  const Zoom& zoom_;
  int heads_;
  std::int64_t end_;
  std::vector<Flags> reported_;
  std::vector<std::int64_t> first_sites_;
};

void turn_to(Memory& memory, const Network& network, const Image& image, const std::vector<Zoom>& zooms) {
  const Flags changed = memory.change.next(image);
  const auto same = [](const Zoom& zoom, Memory::Kept& kept) { return zoom.size == kept.pass.rows(0).size(); };
  if (!std::equal(zooms.begin(), zooms.end(), memory.passes.begin(), memory.passes.end(), same)) {
    memory.passes.clear();
    for (const Zoom& zoom : zooms) memory.passes.push_back({Pass(network, zoom.size, Pass::Keep::everything), changed});
  }
  for (Memory::Kept& kept : memory.passes) changed.all() ? void(kept.changed = changed) : kept.changed.add(changed);
}

}  // namespace

std::int64_t count_sites(const Network& network, const std::vector<Zoom>& zooms) {
  if (zooms.empty() || zooms.size() > kMostZooms) throw std::invalid_argument("pass from 1 to 16 zooms");
  std::int64_t sites = 0;
  for (const Zoom& zoom : zooms) {
    const auto [width, height] = zoom.size;
    if (std::min(width, height) < 1 || std::max(width, height) > Zoom::kLongestSide ||
        pixels_in(zoom.size) > Zoom::kMostPixels) {
      throw std::invalid_argument("a zoom's size is out of range");
    }
    sites = HeadReader(network, zoom, sites, nullptr).end();
  }
  return sites;
}

CellHits search(const Network& network, const Image& image, const std::vector<Zoom>& zooms, const std::uint8_t* mask,
                float floor, const Workers& workers, Memory* memory) {
  const double pixels = pixels_in(zooms[0].size);
  if (pixels > kMostKeptPixels) memory = nullptr;
  if (memory) turn_to(*memory, network, image, zooms);
  std::vector<HeadReader> readers;
  readers.reserve(zooms.size());
  for (const Zoom& zoom : zooms) readers.emplace_back(network, zoom, readers.empty() ? 0 : readers.back().end(), mask);

  CellHits found{{}, 0};
  const bool still = memory && memory->passes[0].changed.none();
  Team::gather(workers.for_pixels(still ? 0 : 2 * pixels), [&](Team& team) {
    double longest = 0;
    for (std::size_t i = 0; i < zooms.size(); ++i) {
      const bool calling = i + 1 < zooms.size() && zooms[i + 1].calling_length > 0 && readers[i + 1].reports();
      if (std::exchange(longest, 0) < zooms[i].calling_length || !(calling || readers[i].reports())) continue;
      const Size size = zooms[i].size;
      std::optional<Pass> own;
      Pass& pass =
          memory ? memory->passes[i].pass
                 : own.emplace(network, size,
                               pixels_in(size) > kMostWholePixels ? Pass::Keep::bands : Pass::Keep::least, kBandPixels);
      if (memory) {
        Flags& changed = memory->passes[i].changed;
        pass.start(image, pixels_of(changed, image.size(), size), memory->tolerance);
        changed = Flags(changed.size(), false);
      } else {
        pass.start(image, Flags(size, true), 0);
      }
      longest = readers[i].read(pass, floor, calling, team, found.hits);
      if (i == 0) found.share_computed = pass.share_computed();
    }
  });
  std::sort(found.hits.begin(), found.hits.end(), [](const CellHit& a, const CellHit& b) { return a.site < b.site; });
  return found;
}

}  // namespace pedcore
