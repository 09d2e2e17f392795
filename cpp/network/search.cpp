#include "network/search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <utility>

namespace pedcore {
const std::uint8_t* temp_region;
namespace {

constexpr int kMostZooms = 16, kBandPixels = 1 << 19;
constexpr double kMostWholePixels = 2.5e6, kMostKeptPixels = 12e6;

double pixels_in(Size size) { return static_cast<double>(size.width) * size.height; }

// Calls visit(cell, x, y, values) for each of `cells` whose first value reaches `floor`.
template <class Visit>
void for_each_cell(Rows& rows, const Flags& cells, float floor, const Visit& visit) {
  const int floats = rows.depth() / 4;
  for (const auto [y, left, right] : cells.spans()) {
    const auto* values = reinterpret_cast<const float*>(rows.at(left, y));
    for (int x = left; x < right; ++x, values += floats) {
      if (values[0] >= floor) visit(std::int64_t{y} * rows.size().width + x, x, y, values);
    }
  }
}

// Computes those of the `wanted` cells of heads that their gates let through, and returns them.
std::vector<Flags> compute_heads(const Network& network, Pass& pass, std::vector<Flags> wanted, Team& team) {
  const auto gate_of = [&](int map) { return network.layers()[map - 1].gate; };
  const auto ask_gate = [&](int map) {
    const int gate = gate_of(map);
    if (gate > 0) wanted[gate].add(wanted[map], shrinking(network.is_half(gate, map)));
  };
  std::for_each(network.heads().begin(), network.heads().end(), ask_gate);
  std::for_each(network.gates().rbegin(), network.gates().rend(), ask_gate);
  // Bands go by only once, so there the gates save no work.
  const bool at_once = pass.keep() == Pass::Keep::bands;
  if (at_once) pass.compute(wanted, team);

  const auto compute = [&](const std::vector<int>& maps) {
    std::vector<Flags> these = pass.nothing();
    for (const int map : maps) {
      if (const int gate = gate_of(map); gate > 0) {
        these[map].add(wanted[gate], enlarging(network.is_half(gate, map)));
        wanted[map].keep(these[map]);
      }
      these[map] = wanted[map];
    }
    if (!at_once) pass.compute(std::move(these), team);
  };
  for (const int gate : network.gates()) {
    compute({gate});
    std::vector<Span> passed;
    for_each_cell(pass.rows(gate), wanted[gate], 0,
                  [&](std::int64_t, int x, int y, const float*) { passed.push_back({y, x, x + 1}); });
    wanted[gate] = Flags(wanted[gate].size(), passed);
  }
  compute(network.heads());
  return wanted;
}

// The sites of one pass.
class HeadReader {
 public:
  HeadReader(const Network& network, const Zoom& zoom, std::int64_t first_site, const std::uint8_t* mask)
      : network_(network), zoom_(zoom), end_(first_site) {
    for (const int head : network.heads()) {
      const int stride = network.maps()[head].stride;
      const Size cells{divide_up(zoom.size.width, stride), divide_up(zoom.size.height, stride)};
      const bool has_sites = static_cast<int>(reported_.size()) >= zoom.first_head;
      reported_.push_back(has_sites && mask ? Flags(cells, mask + end_) : Flags(cells, has_sites));
      first_sites_.push_back(end_);
      if (has_sites) end_ += static_cast<std::int64_t>(pixels_in(cells));
    }
  }

  std::int64_t end() const { return end_; }
  bool reports() const { return !std::all_of(reported_.begin(), reported_.end(), std::mem_fn(&Flags::none)); }

  // Adds the hits. If `calling`, returns the greatest length in the two coarsest heads, whatever the mask.
  double read(Pass& pass, float floor, bool calling, Team& team, std::vector<CellHit>& hits) const {
    constexpr float kCallingLogit = -8;
    const std::vector<int>& heads = network_.heads();
    const auto calls = [&](std::size_t head) { return calling && head + 2 >= heads.size(); };
    std::vector<Flags> wanted = pass.nothing();
    for (std::size_t head = 0; head < heads.size(); ++head) {
      wanted[heads[head]] = calls(head) ? Flags(reported_[head].size(), true) : reported_[head];
    }
    for (int h : heads) wanted[h].keep(pass.inside(h));
    wanted = compute_heads(network_, pass, std::move(wanted), team);
    double longest = 0;
    for (std::size_t head = 0; head < heads.size(); ++head) {
      const int map = heads[head];
      const auto visit = [&](std::int64_t cell, int x, int y, const float* values) {
        const Box box = decode(x, y, values, network_.maps()[map].stride);
        const double length = std::max(box.width, box.height);
        if (calls(head) && values[0] >= kCallingLogit) longest = std::max(longest, length);
        if (values[0] < floor || length < zoom_.least || length >= zoom_.most || !reported_[head].has(x, y)) return;
        const auto [width, height] = zoom_.size;
        const Box shares{box.x / width, box.y / height, box.width / width, box.height / height};
        hits.push_back({first_sites_[head] + cell, shares, values[0]});
      };
      for_each_cell(pass.rows(map), wanted[map], std::min(floor, kCallingLogit), visit);
    }
    return longest;
  }

 private:
  static Box decode(int x, int y, const float* values, double stride) {
    const auto side = [&](double logarithm) { return 4 * stride * std::exp(std::min(logarithm, 4.0)); };
    const double width = side(values[3]), height = side(values[4]);
    return {(x + 0.5 + values[1]) * stride - width / 2, (y + 0.5 + values[2]) * stride - height / 2, width, height};
  }

  const Network& network_;
  const Zoom& zoom_;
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
  for (Memory::Kept& kept : memory.passes) {
    if (changed.all()) kept.changed = changed;  // It may have another size.
    kept.changed.add(changed);
  }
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
      const bool called = longest >= zooms[i].calling_length;
      longest = 0;
      if (!called || !(calling || readers[i].reports())) continue;
      const Size size = zooms[i].size;
      std::optional<Pass> own;
      Pass& pass =
          memory ? memory->passes[i].pass
                 : own.emplace(network, size,
                               pixels_in(size) > kMostWholePixels ? Pass::Keep::bands : Pass::Keep::least, kBandPixels);
      if (memory) {
        Flags& changed = memory->passes[i].changed;
        pass.start(image, Flags(Pass::cells_of(size), true), pixels_of(changed, image.size(), size),
                   memory->tolerance * std::pow(memory->change.light(), 2));
        changed = Flags(changed.size(), false);
      } else {
        pass.start(image, temp_region ? Flags(Pass::cells_of(size), temp_region) : Flags(Pass::cells_of(size), true), Flags(size, true), 0);
      }
      longest = readers[i].read(pass, floor, calling, team, found.hits);
      if (i == 0) found.share_computed = pass.macs_done()/pass.macs_in_all();
    }
  });
  return found;
}

}  // namespace pedcore
