// Raw memory that is kept from call to call. The system allocator hands large blocks back to the kernel, and the page
// faults that follow would add up to a third to the time of each video frame.
#pragma once
#include <cstddef>
#include <memory>

namespace pedcore {

struct ReturnBlock {
  std::size_t bytes;
  void operator()(char* block) const noexcept;
};
using Block = std::unique_ptr<char, ReturnBlock>;

// At least `bytes` bytes, holding anything. Threads: takes no lock, so it is safe at once and after a fork.
Block take_block(std::size_t bytes);

}  // namespace pedcore
