#include "simd/block.hpp"

#include <atomic>
#include <cstdint>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace pedcore {
namespace {

constexpr std::size_t kMostIdleBytes = std::size_t{64} << 20;
// Sizes run 4, 5, 6, 7, 8, 10, 12, 14, 16 and so on times 16 kB, up to 32 MB.
constexpr int kSizes = 37, kBlocksASize = 8;
constexpr std::size_t bytes_of(int size) { return static_cast<std::size_t>(4 + size % 4) << (14 + size / 4); }

std::atomic<char*> idle[kSizes][kBlocksASize];
std::atomic<std::size_t> idle_bytes;

// The least size that holds `bytes`, or -1 if such blocks are not kept.
int size_for([[maybe_unused]] std::size_t bytes) {
#ifndef __SANITIZE_ADDRESS__  // It could not see past the end of a rounded block.
  for (int size = 0; size < kSizes && bytes >= bytes_of(0); ++size) {
    if (bytes <= bytes_of(size)) return size;
  }
#endif
  return -1;
}

char* take_idle(int size) {
  for (std::atomic<char*>& slot : idle[size]) {
    if (char* block = slot.exchange(nullptr)) {
      idle_bytes -= bytes_of(size);
      return block;
    }
  }
  return nullptr;
}

// Large blocks ask for huge pages, as NumPy's do. Faults on small ones would be a third of a large picture's time.
char* allocate(std::size_t bytes, [[maybe_unused]] std::size_t used) {
  char* block = new char[bytes];
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = 2 << 20;
  if (used >= 2 * kHugePage) {
    const std::size_t before = -reinterpret_cast<std::uintptr_t>(block) % kHugePage;
    madvise(block + before, (used - before) / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
  return block;
}

void free_idle() {
  for (int size = 0; size < kSizes; ++size) {
    while (const char* block = take_idle(size)) delete[] block;
  }
}

}  // namespace

Block take_block(std::size_t bytes) {
  const int size = size_for(bytes);
  if (size < 0) return {allocate(bytes, bytes), {bytes}};
  char* block = take_idle(size);
  return {block ? block : allocate(bytes_of(size), bytes), {bytes}};
}

void ReturnBlock::operator()(char* block) const noexcept {
  if (const int size = size_for(bytes); size >= 0) {
    idle_bytes += bytes_of(size);
    if (idle_bytes > kMostIdleBytes) free_idle();  // Most are likely of sizes that have gone by.
    for (std::atomic<char*>& slot : idle[size]) {
      char* empty = nullptr;
      if (slot.compare_exchange_strong(empty, block)) return;
    }
    idle_bytes -= bytes_of(size);
  }
  delete[] block;
}

}  // namespace pedcore
