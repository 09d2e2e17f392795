#include "network/flags.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

namespace pedcore {
namespace {

using Word = std::uint64_t;

// Entry i has the lower half of each group of 2^(i + 1) bits.
constexpr Word kLowerHalves[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
                                 0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff};

// The even bits, side by side in the lower half.
Word even_bits(Word bits) {
  bits &= kLowerHalves[0];
  for (int i = 0; i < 5; ++i) bits = (bits | bits >> (1 << i)) & kLowerHalves[i + 1];
  return bits;
}

// Each bit of the lower half, twice.
Word doubled_bits(Word bits) {
  bits &= kLowerHalves[5];
  for (int i = 4; i >= 0; --i) bits = (bits | bits << (1 << i)) & kLowerHalves[i];
  return bits | bits << 1;
}

// Calls visit(word, bits) for each word of a row that has some of the pixels [left, right).
template <class Visit>
void for_each_word(int left, int right, const Visit& visit) {
  while (left < right) {
    const int length = std::min(right - left, 64 - left % 64);
    visit(left / 64, ~Word{} >> (64 - length) << left % 64);
    left += length;
  }
}

}  // namespace

Flags::Flags(Size size, const std::uint8_t* bytes) : size_(size) {
  open();
  for (int y = 0; y < size.height; ++y, bytes += size.width) {
    Word* words = row(y);
    int x = 0;
    for (Word eight; x + 8 <= size.width; x += 8) {
      std::memcpy(&eight, bytes + x, 8);
      // The product gathers the lowest bit of each byte in its top byte.
      words[x / kBits] |= (eight & 0x0101010101010101) * 0x0102040810204080 >> 56 << x % kBits;
    }
    for (; x < size.width; ++x) words[x / kBits] |= Word{bytes[x] & 1U} << x % kBits;
  }
  settle();
}

Flags::Flags(Size size, const std::vector<Span>& spans) : size_(size) {
  if (spans.empty()) return;
  open();
  for (const Span span : spans) fill(span);
  settle();
}

std::int64_t Flags::count(Rect part) const {
  if (words_.empty()) return uniform_ ? std::int64_t{part.width} * part.height : 0;
  std::int64_t count = 0;
  for (int y = part.y; y < part.y + part.height; ++y) {
    for_each_word(part.x, part.x + part.width,
                  [&](int word, Word bits) { count += __builtin_popcountll(row(y)[word] & bits); });
  }
  return count;
}

bool Flags::holds(Rect part) const {
  if (words_.empty()) return uniform_;
  const int words = pitch();
  Word lacking = 0;
  for_each_word(part.x, part.x + part.width, [&](int word, Word bits) {
    const Word* own = row(part.y) + word;
    for (int y = 0; y < part.height; ++y, own += words) lacking |= ~*own & bits;
  });
  return !lacking;
}

bool Flags::holds(const Flags& other) const {
  if (all() || other.none()) return true;
  if (none() || other.all()) return false;
  return std::equal(words_.begin(), words_.end(), other.words_.begin(), [](Word a, Word b) { return !(b & ~a); });
}

std::vector<Span> Flags::spans(int top, int end) const {
  if (words_.empty()) {
    std::vector<Span> rows(uniform_ ? end - top : 0, {0, 0, size_.width});
    for (Span& span : rows) span.y = top++;
    return rows;
  }
  std::vector<Span> spans;
  spans.reserve(std::size_t{4} * (end - top));
  const int words = pitch();
  for (int y = top; y < end; ++y) {
    const Word* bits = row(y);
    Word within = 0;  // Whether a span is open.
    for (int word = 0; word < words; ++word) {
      for (Word edges = bits[word] ^ (bits[word] << 1 | within); edges; edges &= edges - 1, within ^= 1) {
        const int x = word * kBits + __builtin_ctzll(edges);
        if (!within) {
          Span& span = spans.emplace_back();
          span.y = y, span.left = x;
        }
        spans.back().right = within ? x : size_.width;
      }
    }
  }
  return spans;
}

Flags Flags::columns(int top, int end) const {
  Flags columns({size_.width, 1}, all());
  if (words_.empty()) return columns;
  columns.open();
  for (int y = top; y < end; ++y) {
    std::transform(row(y), row(y) + pitch(), columns.row(0), columns.row(0), std::bit_or<>());
  }
  columns.settle();
  return columns;
}

void Flags::open() {
  if (!words_.empty()) return;
  words_.assign(static_cast<std::size_t>(pitch()) * size_.height, uniform_ ? ~Word{} : 0);
  for (int y = 0; uniform_ && y < size_.height; ++y) row(y)[pitch() - 1] = tail();
}

void Flags::settle() {
  const bool first = has(0, 0);
  const Word whole = first ? ~Word{} : 0, last = whole & tail();
  const int words = pitch();
  // A row is enough to tell most sets, and all the others must equal it.
  const Word* begin = words_.data();
  if (begin[words - 1] != last || std::any_of(begin, begin + words - 1, [=](Word word) { return word != whole; }))
    return;
  if (!std::equal(begin + words, begin + words_.size(), begin)) return;
  *this = Flags(size_, first);
}

void Flags::fill(Span span) {
  for_each_word(span.left, span.right, [words = row(span.y)](int word, Word bits) { words[word] |= bits; });
}

template <class Combine>
void Flags::combine(const Flags& other, Combine both) {
  open();
  std::transform(words_.begin(), words_.end(), other.words_.begin(), words_.begin(), both);
  settle();
}

void Flags::keep(const Flags& other) {
  if (all() || other.none()) *this = other;
  if (!none() && !other.all()) combine(other, std::bit_and<>());
}

void Flags::remove(const Flags& other) {
  if (other.all()) *this = Flags(size_, false);
  if (!none() && !other.none()) combine(other, [](Word a, Word b) { return a & ~b; });
}

// Pixel x takes those from (x * Step - Before) >> Shift to (x * Step + After) >> Shift.
template <int Step, int Before, int After, int Shift>
void Flags::add_linked(const Flags& other) {
  const int source_words = other.pitch(), words = pitch();
  std::vector<Word> scratch(3 * source_words + 3 + words);
  Word *line = scratch.data() + 1, *merged = line + 2 * source_words + 2, *linked = merged + source_words;
  const auto widened = [&](int i) {
    return line[i] | (Before ? line[i] << 1 | line[i - 1] >> 63 : 0) | (After ? line[i] >> 1 | line[i + 1] << 63 : 0);
  };
  open();
  for (int y = 0; y < size_.height; ++y) {
    const auto source = [&](int offset) {
      return other.row(std::clamp((y * Step + offset) >> Shift, 0, other.size_.height - 1));
    };
    const Word *above = source(-Before), *middle = source(0), *below = source(After);
    Word differs = 0;  // From the row before, which most rows repeat.
    for (int i = 0; i < source_words; ++i) {
      const Word bits = above[i] | middle[i] | below[i];
      differs |= bits ^ std::exchange(merged[i], bits);
    }
    if (differs) {
      for (int i = 0; i < source_words << Shift; ++i) {
        line[i] = Shift ? doubled_bits(merged[i / 2] >> i % 2 * 32) : merged[i];
      }
      for (int i = 0; i < words; ++i) {
        linked[i] = Step == 1 ? widened(i) : even_bits(widened(2 * i)) | even_bits(widened(2 * i + 1)) << 32;
      }
      linked[words - 1] &= tail();
    }
    std::transform(linked, linked + words, row(y), row(y), std::bit_or<>());
  }
  settle();
}

void Flags::add(const Flags& other, Link link) {
  if (other.all()) *this = Flags(size_, true);
  if (all() || other.none()) return;
  switch (link) {
    case Link::same:
      return combine(other, std::bit_or<>());
    case Link::neighbours:
      return add_linked<1, 1, 1, 0>(other);
    case Link::strided:
      return add_linked<2, 1, 1, 0>(other);
    case Link::unstrided:
      return add_linked<1, 0, 1, 1>(other);
    case Link::repeated:
      return add_linked<1, 0, 0, 1>(other);
    case Link::merged:
      return add_linked<2, 0, 1, 0>(other);
  }
}

void Flags::add(const std::vector<Point>& pixels) {
  open();
  for (const auto [x, y] : pixels) row(y)[x / kBits] |= Word{1} << x % kBits;
  settle();
}

void Flags::add(Rect part) {
  if (all()) return;
  open();
  for (int y = part.y; y < part.y + part.height; ++y) fill({y, part.x, part.x + part.width});
  // It cannot have become empty, and to read the whole map for each of many rectangles would take quadratic time.
  if (has(0, 0) && has(size_.width - 1, size_.height - 1)) settle();
}

}  // namespace pedcore
