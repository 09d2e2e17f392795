#include "network/proposals.hpp"

#include <algorithm>
#include <cmath>

namespace pedcore {
namespace {

struct Proposal {
  double promise;
  Box box;
};

// A box with the same centre, and with `share` of each side.
Box middle_of(const Box& box, double share) {
  const double margin = (1 - share) / 2;
  return {box.x + box.width * margin, box.y + box.height * margin, box.width * share, box.height * share};
}

double doublings(double value, double start) { return value > start ? std::log2(value / start) : 0; }

}  // namespace

Region crowds_in(const Network& network, const Flags& cells, Size level, Size size) {
  constexpr int kBlock = 5, kLeastCells = 19, kMarginCells = 3;
  Region crowds(level, size);
  for (const Span span : cells.spans()) {
    const double stride = network.maps()[network.crowd_gate()].stride;
    const int rows = std::min(kBlock, cells.size().height - span.y);
    for (int x = span.left; x < span.right && x + kBlock <= cells.size().width; ++x) {
      if (cells.count({x, span.y, kBlock, rows}) < kLeastCells) continue;
      const double side = (kBlock + 2 * kMarginCells) * stride;
      crowds.add({(x - kMarginCells) * stride, (span.y - kMarginCells) * stride, side, side}, 0);
    }
  }
  return crowds;
}

Region with_proposals(Region region, const std::vector<CellHit>& coarse, const SearchRules& rules,
                      const std::optional<Box>& roi) {
  Region settled = region.emptied(), bodies = region.emptied();
  for (const CellHit& hit : coarse) {
    if (hit.length() < rules.small / 3) continue;
    if (hit.logit + rules.size_penalty * doublings(hit.length(), rules.small / 3) < rules.settled_logit) continue;
    settled.add(middle_of(hit.box, 0.25), 0);
    if (hit.length() >= rules.small) bodies.add(middle_of(hit.box, 0.8), 0);
  }
  std::vector<Proposal> proposals;
  for (const CellHit& hit : coarse) {
    // A closer look may move the centre a little.
    if (hit.length() >= rules.small || (roi && !intersect(middle_of(hit.box, 0.5), *roi))) continue;
    double promise = hit.logit - rules.size_penalty * doublings(hit.length(), rules.small / 8);
    if (promise < rules.proposal_logit || settled.holds_centre(hit.box)) continue;
    if (bodies.holds_centre(hit.box)) promise -= rules.part_penalty;
    proposals.push_back({promise, hit.box});
  }
  std::stable_sort(proposals.begin(), proposals.end(), [](auto& a, auto& b) { return a.promise > b.promise; });
  const double cheap_pixels = std::pow(4 * rules.context + 1, 2);
  for (const auto& [promise, box] : proposals) {
    if (promise < rules.likely_logit && region.share() >= rules.budget) break;
    if (region.holds(box, rules.context / 2)) continue;
    const double cost = rules.area_penalty * doublings(region.pixels_lacking(box, rules.context), cheap_pixels);
    if (promise - cost >= rules.proposal_logit) region.add(box, rules.context);
  }
  return region;
}

}  // namespace pedcore
