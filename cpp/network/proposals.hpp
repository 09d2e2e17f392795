// Where a finer level is to look. The region is of the finer `level`, and the evidence comes from the picture at
// `size`.
#pragma once
#include <optional>
#include <vector>

#include "network/region.hpp"
#include "network/search.hpp"

namespace pedcore {

// A dense crowd leaves no boxes at the coarser size, but the crowd gate passes most of the `cells` in a block.
Region crowds_in(const Network& network, const Flags& cells, Size level, Size size);

// Adds to `region` the most promising of the `coarse` boxes until it covers the rules' budget, and all that are
// likely. Those that cannot be centred in `roi`, which is in their pixels, are left out.
Region with_proposals(Region region, const std::vector<CellHit>& coarse, const SearchRules& rules,
                      const std::optional<Box>& roi);

}  // namespace pedcore
