#include "network/heads.hpp"

#include <cmath>
#include <utility>

namespace pedcore {
namespace {

// Calls visit(x, y, values) for each of `cells` whose first value reaches `floor`.
template <class Visit>
void for_each_cell(Rows& rows, const Flags& cells, float floor, const Visit& visit) {
  const int floats = rows.depth() / 4;
  for (const Span span : cells.spans()) {
    const auto* values = reinterpret_cast<const float*>(rows.at(span.left, span.y));
    for (int x = span.left; x < span.right; ++x, values += floats) {
      if (values[0] >= floor) visit(x, span.y, values);
    }
  }
}

// Computes those of the `wanted` cells of heads that their gates let through, and returns them.
std::vector<Flags> compute_heads(const Network& network, Pass& pass, std::vector<Flags> wanted, float margin,
                                 Team& team) {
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
    if (wanted[gate].none()) continue;
    compute({gate});
    std::vector<Point> passed;
    for_each_cell(pass.rows(gate), wanted[gate], margin, [&](int x, int y, const float*) { passed.push_back({x, y}); });
    wanted[gate] = Flags(wanted[gate].size(), false);
    wanted[gate].add(passed);
  }
  compute(network.heads());
  return wanted;
}

Box decode(int x, int y, const float* values, double stride) {
  const auto side = [&](double logarithm) { return 4 * stride * std::exp(std::min(logarithm, 4.0)); };
  const double width = side(values[3]), height = side(values[4]);
  return {(x + 0.5 + values[1]) * stride - width / 2, (y + 0.5 + values[2]) * stride - height / 2, width, height};
}

}  // namespace

Size cells_of_head(const Network& network, int head, Size size) {
  const int stride = network.maps()[network.heads()[head]].stride;
  return {divide_up(size.width, stride), divide_up(size.height, stride)};
}

std::vector<CellHit> read_heads(const Network& network, Pass& pass, const std::vector<Flags>& cells, float floor,
                                float gate_margin, Flags* crowded, Team& team) {
  const std::vector<int>& maps = network.heads();
  const int heads = static_cast<int>(maps.size());
  std::vector<Flags> wanted = pass.nothing();
  for (int head = 0; head < heads; ++head) wanted[maps[head]] = cells[head] & pass.inside(maps[head]);
  const int crowd_gate = crowded ? network.crowd_gate() : -1;
  if (crowd_gate > 0) wanted[crowd_gate] = pass.inside(crowd_gate);
  wanted = compute_heads(network, pass, std::move(wanted), gate_margin, team);
  if (crowd_gate > 0) *crowded = wanted[crowd_gate];
  std::vector<CellHit> hits;
  for (int head = 0; head < heads; ++head) {
    const int map = maps[head];
    for_each_cell(pass.rows(map), wanted[map], floor, [&](int x, int y, const float* values) {
      hits.push_back({head, {x, y}, decode(x, y, values, network.maps()[map].stride), values[0]});
    });
  }
  return hits;
}

}  // namespace pedcore
