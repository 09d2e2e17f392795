#include "network/search.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>
#include <utility>

#include "network/proposals.hpp"
#include "network/region.hpp"

namespace pedcore {
namespace {

using Hits = std::vector<CellHit>;

constexpr int kMostLevels = 16, kBandPixels = 1 << 19;
constexpr double kMostWholePixels = 2.5e6, kMostCachedPixels = 12e6;

double pixels_in(Size size) { return static_cast<double>(size.width) * size.height; }

template <class Test>
void drop_if(Hits& hits, const Test& test) {
  hits.erase(std::remove_if(hits.begin(), hits.end(), test), hits.end());
}

// The anchors of one level, and which of them a mask keeps.
struct Anchors {
  Anchors(const Network& network, const SearchLevel& level, std::int64_t first, const std::uint8_t* mask) : end(first) {
    for (int head = 0; head < static_cast<int>(network.heads().size()); ++head) {
      const Size cells = cells_of_head(network, head, level.size);
      const bool reports = head >= level.first_head && head < level.end_head;
      kept.push_back(reports && mask ? Flags(cells, mask + end) : Flags(cells, reports));
      firsts.push_back(end);
      if (reports) end += static_cast<std::int64_t>(pixels_in(cells));
    }
  }

  bool any() const { return !std::all_of(kept.begin(), kept.end(), std::mem_fn(&Flags::none)); }
  // The number of an anchor that is kept, and else -1.
  std::int64_t number(int head, Point cell) const {
    if (!kept[head].has(cell.x, cell.y)) return -1;
    return firsts[head] + std::int64_t{cell.y} * kept[head].size().width + cell.x;
  }
  // The same for a cell of the finest head, or failing that for a neighbour.
  std::int64_t number_near(Point cell) const {
    const auto [columns, rows] = kept[0].size();
    for (const int down : {0, -1, 1}) {
      for (const int across : {0, -1, 1}) {
        const Point next{std::clamp(cell.x + across, 0, columns - 1), std::clamp(cell.y + down, 0, rows - 1)};
        if (const std::int64_t found = number(0, next); found >= 0) return found;
      }
    }
    return -1;
  }

  std::vector<Flags> kept;
  std::vector<std::int64_t> firsts;
  std::int64_t end;
};

// One call.
class Searcher {
 public:
  Searcher(const Network& network, const Image& image, const SearchPlan& plan, const SearchLimits& limits, Team& team,
           ActivationCache* cache)
      : network_(network), image_(image), plan_(plan), rules_(plan.rules), limits_(limits), team_(team), cache_(cache) {
    for (const SearchLevel& level : plan.levels) {
      anchors_.emplace_back(network, level, anchors_.empty() ? 0 : anchors_.back().end, limits.mask);
    }
    floor_ = plan.finer.empty() ? limits.floor : std::min(limits.floor - rules_.crowd_bonus, rules_.proposal_logit);
  }

  SearchResult run() {
    for (std::size_t index = 0; index < plan_.levels.size(); ++index) {
      Size size = plan_.levels[index].size;
      Hits hits = search_level(index);
      for (std::size_t finer = 0; index == 0 && finer < plan_.finer.size(); ++finer) {
        Hits closer = refine(hits, size, plan_.finer[finer]);
        report(std::exchange(hits, std::move(closer)), std::exchange(size, plan_.finer[finer].size));
      }
      report(hits, size);
    }
    return std::move(result_);
  }

 private:
  Size first_size() const { return plan_.levels[0].size; }

  void report(const Hits& hits, Size size) {
    for (CellHit hit : hits) {
      hit.box = rescaled(hit.box, size, {1, 1});
      if (hit.logit >= limits_.floor) result_.hits.push_back(hit);
    }
  }

  // The network at one size.
  Hits look(Size size, const Flags& region, const std::vector<Flags>& cells, float floor, float gate_margin = 0,
            Flags* crowded = nullptr) {
    std::optional<Pass> own;
    Pass* pass = cache_ ? cache_->start_pass(network_, image_, size, region) : nullptr;
    if (!pass) {
      const Pass::Keep keep = pixels_in(size) > kMostWholePixels ? Pass::Keep::bands : Pass::Keep::least;
      pass = &own.emplace(network_, size, keep, kBandPixels);
      pass->start(image_, region, Flags(size, true), 0);
    }
    Hits hits = read_heads(network_, *pass, cells, floor, gate_margin, crowded, team_);
    if (size == first_size()) result_.first_share = pass->share_computed();
    if (!plan_.finer.empty() && size == plan_.finer.back().size) result_.finest_share = pass->share_computed();
    return hits;
  }

  // The first level or a coarser one. It also notes the length by which the next is triggered.
  Hits search_level(std::size_t index) {
    const SearchLevel& level = plan_.levels[index];
    const Anchors& anchors = anchors_[index];
    const bool has_next = index + 1 < anchors_.size();
    const bool triggers = has_next && plan_.levels[index + 1].trigger_length > 0 && anchors_[index + 1].any();
    if (std::exchange(longest_, 0) < level.trigger_length || !(triggers || anchors.any())) return {};

    std::vector<Flags> cells = anchors.kept;
    const int heads = static_cast<int>(cells.size()), first_trigger = triggers ? std::max(heads - 2, 0) : heads;
    for (int head = first_trigger; head < heads; ++head) cells[head] = Flags(cells[head].size(), true);
    const Flags region = index == 0 ? region_of_interest() : Flags(Pass::cells_of(level.size), true);
    const bool is_finest = index == 0 && plan_.finer.empty(), proposes = index == 0 && !is_finest;
    Hits hits = look(level.size, region, cells, triggers ? std::min(floor_, rules_.trigger_logit) : floor_,
                     is_finest ? rules_.gate_margin : 0, proposes ? &crowded_ : nullptr);
    for (CellHit& hit : hits) {
      if (hit.head >= first_trigger && hit.logit >= rules_.trigger_logit) longest_ = std::max(longest_, hit.length());
      hit.anchor = anchors.number(hit.head, hit.cell);
    }
    drop_if(hits, [&](const CellHit& hit) {
      return hit.anchor < 0 || hit.length() < level.least || hit.length() >= level.most;
    });
    return hits;
  }

  // The part of the first level that people in the region of interest can take up. Those who reach beyond its margin
  // are large enough to show in a quick look at the whole picture.
  Flags region_of_interest() {
    constexpr int kShrink = 3;
    constexpr double kMostShare = 0.7;  // Beyond it, that look costs more than it saves.
    const Size size = first_size(), quick{divide_up(size.width, kShrink), divide_up(size.height, kShrink)};
    if (!limits_.roi || !std::isfinite(rules_.roi_context) || cache_) return {Pass::cells_of(size), true};
    Region region(size, size);
    region.add(*limits_.roi, rules_.roi_context);
    if (region.share() > kMostShare) return {Pass::cells_of(size), true};
    const SearchLevel whole{quick, 0, static_cast<int>(network_.heads().size()), 0, 0, 0};
    const Flags everywhere(Pass::cells_of(quick), true);
    for (const CellHit& hit :
         look(quick, everywhere, Anchors(network_, whole, 0, nullptr).kept, rules_.proposal_logit)) {
      const Box box = rescaled(hit.box, quick, size);
      if (hit.length() * kShrink > rules_.roi_context && intersect(box, *limits_.roi))
        region.add(box, rules_.context / 2);
    }
    return region.cells();
  }

  // Searches `level` round the small boxes among `coarse`, which are in pixels of `size`, and removes those from them.
  Hits refine(Hits& coarse, Size size, const SearchLevel& level) {
    const Region crowds = crowds_in(network_, std::exchange(crowded_, {}), level.size, size);
    const auto roi = limits_.roi ? std::optional(rescaled(*limits_.roi, first_size(), size)) : std::nullopt;
    const Region region = with_proposals(crowds, coarse, sparing_rules(), roi);
    Hits fine = search_region(level, region, size);
    const auto in_crowd = [&](const CellHit& hit) { return crowds.holds_centre(rescaled(hit.box, level.size, size)); };
    // Shelves and foliage can pass the crowd gate too, so the bonus needs several people. Ten anchors fire on each.
    constexpr int kLeastHits = 60;
    const auto bears_out = [&](const CellHit& hit) { return hit.logit >= -rules_.crowd_bonus && in_crowd(hit); };
    if (std::count_if(fine.begin(), fine.end(), bears_out) >= kLeastHits) {
      for (CellHit& hit : fine) hit.logit += in_crowd(hit) ? rules_.crowd_bonus : 0;
    }
    // Where a mask lets the finer level report nothing, the coarse box is all that there is of a person.
    drop_if(coarse, [&](const CellHit& hit) {
      const Box& box = hit.box;
      return hit.length() < rules_.small && region.holds(box, Pass::kCell) &&
             anchor_near(box.x + box.width / 2, box.y + box.height / 2, size) >= 0;
    });
    return fine;
  }

  // A region of interest gets its share of the budget. People gather in what a filter keeps, so a filter takes away
  // less than its share, and saves the rest on large proposals, whose coarse boxes can stand.
  SearchRules sparing_rules() const {
    constexpr double kPenaltyOfDiscarding = 4, kPowerOfShare = 0.6;
    const double kept = anchors_[0].kept[0].share();
    SearchRules rules = rules_;
    if (limits_.roi) {
      rules.budget *= std::min(1.0, limits_.roi->area() / pixels_in(first_size()));
    } else {
      rules.budget *= std::pow(kept, kPowerOfShare);
      rules.area_penalty *= 1 + kPenaltyOfDiscarding * (1 - kept);
    }
    return rules;
  }

  // The anchor that reports for a finer level at a place in the picture at `size`, or -1 if the mask keeps none.
  std::int64_t anchor_near(double x, double y, Size size) const {
    const double stride = network_.maps()[network_.heads()[0]].stride;
    const Box place = rescaled({x, y}, size, first_size());
    const auto cell = [&](double at, int length) {
      return static_cast<int>(std::clamp<double>(at, 0, length) / stride);
    };
    return anchors_[0].number_near({cell(place.x, first_size().width), cell(place.y, first_size().height)});
  }

  Hits search_region(const SearchLevel& level, const Region& region, Size size) {
    if (region.cells().none()) return {};
    // The finest level proposes nothing, but its boxes may show a crowd, or get its bonus.
    const float floor = &level == &plan_.finer.back() ? std::min(limits_.floor, 0.F) - rules_.crowd_bonus : floor_;
    Hits hits = look(level.size, region.cells(), Anchors(network_, level, 0, nullptr).kept, floor, rules_.gate_margin);
    for (CellHit& hit : hits) {
      const double stride = network_.maps()[network_.heads()[hit.head]].stride;
      hit.anchor = anchor_near((hit.cell.x + 0.5) * stride, (hit.cell.y + 0.5) * stride, level.size);
    }
    // A box at the region's edge is often half a person.
    drop_if(hits, [&](const CellHit& hit) {
      return hit.anchor < 0 || hit.length() >= level.most || !region.holds(rescaled(hit.box, level.size, size), 1);
    });
    return hits;
  }

  const Network& network_;
  const Image& image_;
  const SearchPlan& plan_;
  const SearchRules& rules_;
  const SearchLimits& limits_;
  Team& team_;
  ActivationCache* cache_;
  std::vector<Anchors> anchors_;
  float floor_;
  SearchResult result_;
  Flags crowded_;  // The cells of the first level that the crowd gate passed.
  double longest_ = 0;
};

double most_pixels(const SearchPlan& plan) {
  return pixels_in((plan.finer.empty() ? plan.levels[0] : plan.finer.back()).size);
}

}  // namespace

void check_size(Size size) {
  if (std::min(size.width, size.height) < 1 || std::max(size.width, size.height) > SearchLevel::kLongestSide ||
      pixels_in(size) > SearchLevel::kMostPixels) {
    throw std::invalid_argument("a level's size is out of range");
  }
}

std::int64_t count_anchors(const Network& network, const SearchPlan& plan) {
  if (plan.levels.empty() || plan.levels.size() + plan.finer.size() > kMostLevels) {
    throw std::invalid_argument("pass from 1 to 16 levels");
  }
  for (const SearchLevel& level : plan.levels) check_size(level.size);
  for (const SearchLevel& level : plan.finer) check_size(level.size);
  if (!(plan.rules.context >= 0 && plan.rules.roi_context >= 0)) {
    throw std::invalid_argument("a rule of the search is out of range");
  }
  std::int64_t anchors = 0;
  for (const SearchLevel& level : plan.levels) anchors = Anchors(network, level, anchors, nullptr).end;
  return anchors;
}

std::optional<SearchResult> search(const Network& network, const Image& image, const SearchPlan& plan,
                                   const SearchLimits& limits, const Workers& workers, ActivationCache* cache) {
  if (most_pixels(plan) > kMostCachedPixels) cache = nullptr;
  const bool still = cache && !cache->turn_to(image, plan.levels[0].size);
  if (still && limits.only_if_changed) return std::nullopt;
  SearchResult result;
  Team::gather(workers.for_pixels(still ? 0 : 2 * most_pixels(plan)),
               [&](Team& team) { result = Searcher(network, image, plan, limits, team, cache).run(); });
  return result;
}

}  // namespace pedcore
