#include "emit/transaction.h"

namespace cleave::emit {
namespace {

template <typename Map, typename Order>
void forget_since(size_t size, Map& map, Order& order) {
  for (; order.size() > size; order.pop_back()) map.erase(order.back());
}

}  // namespace

Transaction::Transaction(Builder& b)
    : workspace_(b.workspace()), journal_(workspace_.journal.mark()), tally_(workspace_.tally) {
  for (Builder* scope = &b; scope; scope = scope->parent_) {
    scopes_.push_back({scope, scope->origin_order_.size(), scope->shared_order_.size()});
  }
}

Transaction::~Transaction() {
  if (is_committed_) return;
  workspace_.journal.rewind(journal_);
  workspace_.tally = tally_;
  for (const auto& [builder, origins, shared] : scopes_) {
    forget_since(origins, builder->origins_, builder->origin_order_);
    forget_since(shared, builder->shared_, builder->shared_order_);
  }
}

Tally Transaction::added() const {
  const Tally& now = workspace_.tally;
  return {now.nodes - tally_.nodes, now.replaced - tally_.replaced, now.costs - tally_.costs};
}

}  // namespace cleave::emit
