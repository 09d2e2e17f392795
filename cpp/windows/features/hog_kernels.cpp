#include "windows/features/hog_kernels.hpp"

#include "simd/shuffle.hpp"

namespace pedcore::PEDCORE_TARGET {
namespace {

// Adding this rounds a small number to an even one, and leaves half of that in the lowest bits.
constexpr float kToEven = 0x1.8p24f;
// How the votes name a bin.
constexpr int code_of(int bin) { return 0x4bc00000 + bin / 2; }

PEDCORE_INLINE void cast_vector(F32 magnitude, F32 angle, float bins_per_radian, int bins, float* target,
                                std::ptrdiff_t pitch) {
  const F32 unwrapped = mul_add(angle, splat<F32>(bins_per_radian), splat<F32>(-0.5f)), turn = splat<F32>(bins);
  // As unsigned integers, negative numbers are the largest, so the least is the one from 0 to `bins`.
  const F32 position = F32(min(U32(unwrapped), U32(unwrapped + turn)));
  const F32 even = position + kToEven, past_even = position - (even - kToEven);
  const F32 odd_vote = magnitude * abs(past_even);
  store(target, even);
  store(target + pitch, magnitude - odd_vote);
  store(target + 2 * pitch, I32(even) + (I32(past_even) >> 31));
  store(target + 3 * pitch, odd_vote);
}

template <int Phases>
void cast_dealt(const float* magnitude, const float* angle, int places, float bins_per_radian, const Votes votes) {
  for (int place = 0; place < places; place += kLanes) {
    F32 magnitudes[Phases], angles[Phases];
    deal(magnitude + place * Phases, magnitudes);
    deal(angle + place * Phases, angles);
    PEDCORE_UNROLL
    for (int phase = 0; phase < Phases; ++phase) {
      cast_vector(magnitudes[phase], angles[phase], bins_per_radian, votes.bins,
                  votes.data + 4 * votes.pitch * phase + place, votes.pitch);
    }
  }
}

void cast_votes(const float* magnitude, const float* angle, int places, float bins_per_radian, const Votes& votes) {
  switch (votes.phases) {
    case 4:
      return cast_dealt<4>(magnitude, angle, places, bins_per_radian, votes);
    case 8:
      return cast_dealt<8>(magnitude, angle, places, bins_per_radian, votes);
    default:
      break;
  }
  for (int place = 0; place < places; place += kLanes) {
    for (int phase = 0; phase < votes.phases; ++phase) {
      F32 magnitudes{}, angles{};
      PEDCORE_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        const std::ptrdiff_t pixel = std::ptrdiff_t{place + lane} * votes.phases + phase;
        magnitudes[lane] = magnitude[pixel];
        angles[lane] = angle[pixel];
      }
      cast_vector(magnitudes, angles, bins_per_radian, votes.bins, votes.data + 4 * votes.pitch * phase + place,
                  votes.pitch);
    }
  }
}

// Walks along a block's pixels with two sets of Group sums, for the cell centres before and after the pixel.
// add(pixel, before, after) gets null for a cell outside the block, and emit(cell, sums) gets each finished cell.
// Cells and CellSize are 0 where they are only known at run time.
template <int Group, int Cells, int CellSize, class Add, class Emit>
PEDCORE_INLINE void sum_cells(const Axis& axis, const Add& add, const Emit& emit) {
  const int cells = Cells ? Cells : axis.cells, size = CellSize ? CellSize : axis.cell_size;
  F32 before[Group] = {};
  int pixel = 0;
  _Pragma("GCC unroll 4") for (; pixel < size / 2; ++pixel) add(pixel, nullptr, before);
  for (int cell = 0; cell + 1 < cells; ++cell) {
    F32 after[Group] = {};
    _Pragma("GCC unroll 8") for (int i = 0; i < size; ++i) add(pixel++, before, after);
    emit(cell, before);
    PEDCORE_UNROLL
    for (int i = 0; i < Group; ++i) before[i] = after[i];
  }
  _Pragma("GCC unroll 4") for (; pixel < cells * size; ++pixel) add(pixel, before, nullptr);
  emit(cells - 1, before);
}

template <class Sums>
constexpr bool kInsideBlock = !std::is_same_v<Sums, std::nullptr_t>;

// Bin `bins` wraps round to bin 0, which has been stored by then.
PEDCORE_INLINE void store_bin(F32 total, int bin, int bins, float* planes, std::ptrdiff_t pitch) {
  if (bin < bins) store(planes + bin * pitch, total);
  if (bin == bins) store(planes, load<F32>(planes) + total);
}

template <int Cells, int CellSize>
void sum_across_of(const Votes votes, const Axis axis, const std::ptrdiff_t* offsets, int count, float* sums,
                   std::ptrdiff_t pitch) {
  constexpr int kGroup = 5;  // Half of the usual nine bins and the one that wraps round.
  for (int x = 0; x < count; x += kLanes) {
    for (int parity = 0; parity < 2; ++parity) {
      const float* source = votes.data + 2 * votes.pitch * parity + x;
      for (int first = parity; first <= votes.bins; first += 2 * kGroup) {
        const auto add = [&](int pixel, auto before, auto after) __attribute__((always_inline)) {
          const I32 bin = load<I32>(source + offsets[pixel]);
          const F32 vote = load<F32>(source + offsets[pixel] + votes.pitch);
          const F32 to_before = splat<F32>(axis.taps[pixel].before), to_after = splat<F32>(axis.taps[pixel].after);
          PEDCORE_UNROLL
          for (int i = 0; i < kGroup; ++i) {
            const Picked mine = pick_equal(bin, splat<I32>(code_of(first) + i));
            if constexpr (kInsideBlock<decltype(before)>)
              before[i] = mul_then_add_where(mine, vote, to_before, before[i]);
            if constexpr (kInsideBlock<decltype(after)>) after[i] = mul_add_where(mine, vote, to_after, after[i]);
          }
        };
        sum_cells<kGroup, Cells, CellSize>(axis, add, [&](int cell, const F32* totals) __attribute__((always_inline)) {
          float* target = sums + pitch * cell * votes.bins + x;
          PEDCORE_UNROLL
          for (int i = 0; i < kGroup; ++i) store_bin(totals[i], first + 2 * i, votes.bins, target, pitch);
        });
      }
    }
  }
}

struct NextLane {
  static constexpr int source(int lane) { return lane + 1; }
};

// Unrolled, sums under masks would be reordered by sum and not by pixel, and the masks would spill.
constexpr int kUnroll = kBytes == 64 ? 1 : 4;

// For blocks of two cells, one cell apart. A cell's pixels are then the left half of one block and the right half of
// the one before, and one comparison serves both. It takes every second bin from `first` on, `Group` of them.
template <int CellSize, int Group>
__attribute__((noinline)) void sum_halves(const Votes votes, const Axis axis, const std::ptrdiff_t* offsets, int first,
                                          int count, float* sums, std::ptrdiff_t pitch) {
  const int size = CellSize ? CellSize : axis.cell_size;
  const Tap* taps = axis.taps;
  F32 next_right[2][Group] = {};
  for (int x = count / kLanes * kLanes; x >= 0; x -= kLanes) {
    const float* source = votes.data + 2 * votes.pitch * (first % 2) + x;
    F32 left[2][Group] = {}, right[2][Group] = {};
    // Near its own edge of the block a pixel counts for one cell, and near the middle for both.
    const auto add = [&](int pixel, F32* outer, float weight, F32(*inner)[Group], Tap tap)
                         __attribute__((always_inline)) {
                           const I32 bin = in_register(load<I32>(source + offsets[pixel]));
                           const F32 vote = in_register(load<F32>(source + offsets[pixel] + votes.pitch));
                           PEDCORE_UNROLL
                           for (int i = 0; i < Group; ++i) {
                             const Picked mine = pick_equal(bin, splat<I32>(code_of(first) + i));
                             outer[i] = mul_add_where(mine, vote, splat<F32>(weight), outer[i]);
                             inner[0][i] = mul_add_where(mine, vote, splat<F32>(tap.before), inner[0][i]);
                             inner[1][i] = mul_then_add_where(mine, vote, splat<F32>(tap.after), inner[1][i]);
                           }
                         };
    _Pragma("GCC unroll kUnroll") for (int i = 0; i < size / 2; ++i)
        add(i, left[0], taps[i].after, right, taps[size + i]);
    _Pragma("GCC unroll kUnroll") for (int i = size / 2; i < size; ++i)
        add(i, right[1], taps[size + i].before, left, taps[i]);
    PEDCORE_UNROLL
    for (int cell = 0; cell < 2; ++cell) {
      PEDCORE_UNROLL
      for (int i = 0; i < Group; ++i) {
        const F32 total = left[cell][i] + shuffle<NextLane>(right[cell][i], next_right[cell][i]);
        next_right[cell][i] = right[cell][i];
        if (x < count) store_bin(total, first + 2 * i, votes.bins, sums + pitch * cell * votes.bins + x, pitch);
      }
    }
  }
}

template <int CellSize>
void sum_halves_across(const Votes& votes, const Axis& axis, const std::ptrdiff_t* offsets, int count, float* sums,
                       std::ptrdiff_t pitch) {
  constexpr int kGroup = kRegisters == 32 ? 5 : 3;
  for (int parity = 0; parity < 2; ++parity) {
    for (int first = parity; first <= votes.bins; first += 2 * kGroup) {
      (first + 4 > votes.bins ? sum_halves<CellSize, 2> : sum_halves<CellSize, kGroup>)(votes, axis, offsets, first,
                                                                                        count, sums, pitch);
    }
  }
}

bool is_usual(const Axis& axis) { return axis.cells == 2 && axis.cell_size == 8; }

void sum_across(const Votes& votes, const Axis& axis, const std::ptrdiff_t* offsets, int count, float* sums,
                std::ptrdiff_t pitch) {
  if (axis.cells == 2 && axis.cell_size == votes.phases) {
    return (is_usual(axis) ? sum_halves_across<8> : sum_halves_across<0>)(votes, axis, offsets, count, sums, pitch);
  }
  (is_usual(axis) ? sum_across_of<2, 8> : sum_across_of<0, 0>)(votes, axis, offsets, count, sums, pitch);
}

// Leaves the histograms of a vector of blocks in `block`, and returns their sums of squares.
template <int Cells, int CellSize, int Bins>
__attribute__((noinline)) F32 sum_down(const float* const* rows, int x, std::ptrdiff_t pitch, int cells_across,
                                       int bins, const Axis axis, F32* block) {
  if (Bins) bins = Bins, cells_across = Cells;
  constexpr int kGroup = kRegisters == 32 ? 9 : 5;
  F32 energy{};
  _Pragma("GCC unroll 1") for (int column = 0; column < cells_across; ++column) {
    for (int first = 0; first < bins; first += kGroup) {
      std::ptrdiff_t planes[kGroup];
      PEDCORE_UNROLL
      for (int i = 0; i < kGroup; ++i) planes[i] = (column * bins + min(first + i, bins - 1)) * pitch + x;
      const auto add = [&](int pixel, auto before, auto after) __attribute__((always_inline)) {
        const F32 to_before = splat<F32>(axis.taps[pixel].before), to_after = splat<F32>(axis.taps[pixel].after);
        PEDCORE_UNROLL
        for (int i = 0; i < kGroup; ++i) {
          const F32 sum = in_register(load<F32>(rows[pixel] + planes[i]));
          if constexpr (kInsideBlock<decltype(before)>) before[i] = mul_add(sum, to_before, before[i]);
          if constexpr (kInsideBlock<decltype(after)>) after[i] = mul_add(sum, to_after, after[i]);
        }
      };
      sum_cells<kGroup, Cells, CellSize>(axis, add, [&](int cell, const F32* totals) __attribute__((always_inline)) {
        F32 squares{};
        PEDCORE_UNROLL
        for (int i = 0; i < kGroup; ++i) {
          if (first + i >= bins) break;
          block[(column * (Cells ? Cells : axis.cells) + cell) * bins + first + i] = totals[i];
          squares = mul_add(totals[i], totals[i], squares);
        }
        energy += squares;
      });
    }
  }
  return energy;
}

template <int Cells, int CellSize, int Bins>
void finish_blocks_of(const float* const* rows, std::ptrdiff_t pitch, int cells_across, int bins, const Axis axis,
                      float clip, int count, F32* block, const BlockRow target) {
  const int length = Bins ? Cells * Cells * Bins : cells_across * axis.cells * bins, padded = (length + 3) / 4 * 4;
  for (int i = length; i < padded; ++i) block[i] = F32{};
  for (int x = 0; x < count; x += kLanes) {
    for (int i = 0; i < padded; ++i) __builtin_prefetch(target.values + std::ptrdiff_t{x} * padded + i * kLanes, 1);
    const F32 energy = sum_down<Cells, CellSize, Bins>(rows, x, pitch, cells_across, bins, axis, block);
    F32 scale = 1 / (sqrt(energy) + 0.1f * length);
    F32 squares[4] = {};
    _Pragma("GCC unroll 9") for (int i = 0; i < padded; i += 4) {
      PEDCORE_UNROLL
      for (int k = 0; k < 4; ++k) {
        const F32 clipped = block[i + k] = min(block[i + k] * scale, splat<F32>(clip));
        squares[k] = mul_add(clipped, clipped, squares[k]);
      }
    }
    scale = 1 / (sqrt((squares[0] + squares[1]) + (squares[2] + squares[3])) + 1e-3f);
    for (int i = 0; i < padded; i += 4) {
      const F32 values[] = {block[i] * scale, block[i + 1] * scale, block[i + 2] * scale, block[i + 3] * scale};
      store_transposed(values, target.values + std::ptrdiff_t{x} * padded + i, padded);
      if (!target.bytes) continue;
      U32 quad{};
      PEDCORE_UNROLL
      for (int k = 0; k < 4; ++k) quad |= U32(round(values[k] * 255)) << 8 * k;
      store(target.bytes + i / 4 * target.pitch + x, quad);
    }
  }
}

void finish_blocks(const float* const* rows, std::ptrdiff_t pitch, int cells_across, int bins, const Axis& axis,
                   float clip, int count, float* scratch, const BlockRow& target) {
  (is_usual(axis) && cells_across == 2 && bins == 9
       ? finish_blocks_of<2, 8, 9>
       : finish_blocks_of<0, 0, 0>)(rows, pitch, cells_across, bins, axis, clip, count, reinterpret_cast<F32*>(scratch),
                                    target);
}

}  // namespace

PEDCORE_DEFINE_KERNELS(HogKernels, hog_kernels){kLanes, cast_votes, sum_across, finish_blocks};

}  // namespace pedcore::PEDCORE_TARGET
