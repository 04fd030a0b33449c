#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

namespace cleave::cpu {

/// The plans of a front end's latest splits. Programs repeat a few shapes, and planning a small
/// piece takes longer than copying it. The caller does any locking.
template <typename Plan>
class RecentPlans {
 public:
  /// Lists that hold everything that the plan depends on, always the same number of them.
  using Key = std::initializer_list<std::span<const int64_t>>;

  /// Null if there is none.
  std::shared_ptr<Plan> find(Key key) const {
    for (const Entry& entry : entries_) {
      if (entry.plan != nullptr && entry.has(key)) return entry.plan;
    }
    return nullptr;
  }

  /// Replaces the oldest plan, unless this one has so many pieces that its memory would be missed.
  void keep(Key key, std::shared_ptr<Plan> plan, int64_t pieces) {
    if (pieces > kMostPiecesKept) return;
    Entry& entry = entries_[kept_++ % entries_.size()];
    entry.plan = nullptr;
    entry.key.clear();
    for (const std::span<const int64_t> list : key) {
      entry.key.push_back(std::ssize(list));
      entry.key.insert(entry.key.end(), list.begin(), list.end());
    }
    entry.plan = std::move(plan);
  }

 private:
  static constexpr int64_t kMostPiecesKept = 16384;

  struct Entry {
    bool has(Key wanted) const {
      const int64_t* at = key.data();
      for (const std::span<const int64_t> list : wanted) {
        if (*at != std::ssize(list) || !std::equal(list.begin(), list.end(), at + 1)) return false;
        at += 1 + list.size();
      }
      return true;
    }

    std::vector<int64_t> key;  // Each list follows its length.
    std::shared_ptr<Plan> plan;
  };

  std::array<Entry, 4> entries_;
  size_t kept_ = 0;
};

}  // namespace cleave::cpu
