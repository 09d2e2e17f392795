// The network on one size of an image. Only the pixels that some wanted cell depends on are computed, and a cell's
// values never depend on which others are wanted. A pass may be confined to a region: every map is then zero outside
// it, as it is outside the image.
#pragma once
#include <vector>

#include "image/image.hpp"
#include "network/flags.hpp"
#include "network/graph.hpp"
#include "network/rows.hpp"
#include "parallel/team.hpp"

namespace pedcore {

class Pass {
 public:
  // A region is a set of square cells with this side.
  static constexpr int kCell = 8;
  static Size cells_of(Size size) { return {divide_up(size.width, kCell), divide_up(size.height, kCell)}; }

  enum class Keep {
    least,       // Maps go as soon as they have been read.
    bands,       // The image is worked through from the top, and only the maps in floats are ever whole.
    everything,  // For the next frame, in which only what has changed is computed again.
  };

  // With Keep::bands, a band has about `band_pixels`.
  Pass(const Network& network, Size size, Keep keep, int band_pixels = 0);

  Keep keep() const { return keep_; }
  Rows& rows(int map) { return maps_[map].rows; }
  // The pixels of a map that reach into the region.
  const Flags& inside(int map) const { return areas_[maps_[map].octave].inside; }
  // An empty set for each map.
  std::vector<Flags> nothing() const;
  // Of all the multiply-accumulates of the network, the share done since `start`.
  double share_computed() const { return macs_done_ / macs_in_all_; }

  // Turns to an image, of which `changed` has the pixels, at this pass's size, that are to be read again. A pixel of a
  // map is then replaced only if its mean squared change is over `tolerance`, or several times that in a fine map, so
  // that changes do not widen with depth.
  // Requires: with other than Keep::everything, this is the only call.
  void start(const Image& image, const Flags& region, const Flags& changed, float tolerance);
  // Computes the cells in `wanted`, which has a set for each map. Requires: with Keep::bands, this is the only call.
  void compute(std::vector<Flags> wanted, Team& team);
  // Starts on an image, and computes every pixel of every map.
  void compute_all(const Image& image, const Flags& region, const Workers& workers);

 private:
  // The region at one stride.
  struct Area {
    Flags inside;
    Flags reach;  // With the rim of zeros that kernels read. Nothing beyond it is ever written.
  };
  struct Map {
    Rows rows;
    int octave;    // The logarithm of its stride.
    Flags done;    // Known to be right for this image.
    Flags stale;   // Never computed, or not since an input changed.
    int made = 0;  // With Keep::bands, the rows so far.
  };

  std::vector<Flags> needs_of(std::vector<Flags> needs) const;
  const Flags& reach(int map) const { return areas_[maps_[map].octave].reach; }
  int rows_possible(int map) const;
  int first_row_read(int map) const;
  void confine(const Flags& region);
  void read_image(const Flags& pixels, int top, int end, Team& team);
  void convolve(int map, const Flags& pixels, int top, int end, Flags* changed, Team& team);
  Flags fill(int map, const Flags& pixels, int top, int end, Team& team);
  void update(int map, const Flags& needed, Team& team);
  void advance_band(int map, const Flags& needed, int end, Team& team);
  void mark_readers(int map, const Flags& changed);
  void release_if_read(int map);

  const Network& network_;
  Keep keep_;
  int band_rows_;
  std::vector<Map> maps_;
  std::vector<Area> areas_;  // By octave.
  const Image* image_ = nullptr;
  float tolerance_ = 0;
  double macs_done_ = 0, macs_in_all_ = 0;
};

}  // namespace pedcore
