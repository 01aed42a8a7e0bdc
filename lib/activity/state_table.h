// Bounded tables for what is remembered of traffic, and their stored form.
#pragma once

#include <bit>
#include <cstdint>
#include <list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include "lib/activity/packing.h"
#include "lib/base/status.h"

namespace driftgate {

// The key of every table. Each uses the parts that it needs.
struct StateKey {
  IpAddress client;
  IpAddress server;
  uint16_t port = 0;
  uint8_t proto = 0;
  // The StableHash of a name, or another number.
  uint64_t name = 0;

  void Fields(auto& field) { field(client, server, port, proto, name); }
  // The same in every process.
  uint64_t Fingerprint() const;
  // That in hexadecimal: see v1::Activity.
  std::string Id() const { return fmt::format("{:016x}", Fingerprint()); }

  [[gnu::always_inline]] bool operator==(const StateKey& other) const {
    return client == other.client && server == other.server && port == other.port &&
           proto == other.proto && name == other.name;
  }
  // For tables. It differs from one process to the next, so that nobody can aim at it.
  [[gnu::always_inline]] size_t Hash() const {
    static constexpr char kSeed = 0;
    const auto seed = reinterpret_cast<uintptr_t>(&kSeed) * 0x9e3779b97f4a7c15;
    const auto fold = [seed](uint64_t one, uint64_t other) {
      const auto product = static_cast<__uint128_t>(one ^ seed) * (other + std::rotl(seed, 29));
      return static_cast<uint64_t>(product ^ product >> 64);
    };
    const auto [a, b] = client.words();
    const auto [c, d] = server.words();
    return fold(fold(a, b) + name, fold(d, c) ^ (port << 8U | proto));
  }
  template <typename State>
  friend State AbslHashValue(State state, const StateKey& key) {
    return State::combine(std::move(state), key.Hash());
  }
};

// All the tables of one pipeline, by name. It must outlive them.
class StateTables {
 public:
  class Table {
   public:
    virtual ~Table() = default;
    // Calls `emit` once each entry is in `entry`: all of them, or those used since the last call.
    virtual void Save(bool whole, internal::StateEntry& entry, absl::FunctionRef<void()> emit) = 0;
    virtual void Restore(const internal::StateEntry& entry) = 0;
    virtual int64_t size() const = 0;
    // Entries that were dropped for room, since the table was made.
    virtual int64_t evicted() const = 0;
  };

  // `name` is stored: a table whose entries change their meaning needs a new one.
  void Add(const std::string& name, Table& table);
  const std::map<std::string, Table*>& tables() const { return tables_; }

  // Records that hold everything or, unless `whole`, what changed since the last call.
  std::vector<std::string> Save(bool whole);
  // Takes the records of a whole Save and of those after it, one by one and in order.
  absl::Status Restore(std::string_view bytes);

 private:
  std::map<std::string, Table*> tables_;
};

// A map that drops the entry that was used longest ago when it is full. Keys that were used once
// have at most half the room and never push out the others, so a flood from forged addresses cannot
// make it forget a real attacker. This is segmented LRU (Karedla, Love and Wherry, 1994).
//
// `Value` lists what is stored in a method `Fields`. A reference holds until the next call of Get.
template <typename Value>
class StateTable final : StateTables::Table {
 public:
  StateTable(StateTables& tables, const std::string& name, size_t capacity)
      : half_(std::max<size_t>(capacity / 2, 1)) {
    tables.Add(name, *this);
  }
  StateTable(const StateTable&) = delete;

  // These two count as a use. Get makes the entry if there is none.
  [[gnu::flatten]] Value& Get(const StateKey& key) {
    const Search search{key, key.Hash()};
    const auto found = index_.find(search);
    return (found != index_.end() ? Use(*found) : Insert(search)).value;
  }
  [[gnu::flatten]] Value* Find(const StateKey& key) {
    if (index_.empty()) return nullptr;
    const auto found = index_.find(Search{key, key.Hash()});
    return found == index_.end() ? nullptr : &Use(*found).value;
  }

  const Value* Peek(const StateKey& key) const {
    if (index_.empty()) return nullptr;
    const auto found = index_.find(Search{key, key.Hash()});
    return found == index_.end() ? nullptr : &(*found)->value;
  }

 private:
  struct Entry {
    explicit Entry(const StateKey& of = {}, size_t its_hash = 0) : key(of), hash(its_hash) {}

    StateKey key;
    size_t hash;
    bool repeated = false;
    // Since the last Save. Such entries are at the front of their list.
    bool changed = true;
    Value value{};
  };
  using Place = std::list<Entry>::iterator;

  // Lets the index be searched by key without holding a copy of each.
  struct Search {
    const StateKey& key;
    size_t hash;
  };
  struct ByKey {
    using is_transparent = void;
    size_t operator()(Place entry) const { return entry->hash; }
    size_t operator()(const Search& search) const { return search.hash; }
    bool operator()(Place one, Place other) const { return one == other; }
    bool operator()(Place entry, const Search& search) const { return entry->key == search.key; }
  };

  Entry& Use(Place entry) {
    const bool was_repeated = std::exchange(entry->repeated, true);
    repeated_.splice(repeated_.begin(), was_repeated ? repeated_ : once_, entry);
    entry->changed = true;
    if (!was_repeated) Trim(repeated_);
    return *entry;
  }

  // A full table reuses its oldest entry, so that a flood cannot fragment the heap.
  [[gnu::noinline]] Entry& Insert(const Search& search) {
    if (once_.size() < half_) {
      once_.emplace_front(search.key, search.hash);
    } else {
      const auto oldest = std::prev(once_.end());
      index_.erase(oldest);
      ++evicted_;
      *oldest = Entry(search.key, search.hash);
      once_.splice(once_.begin(), once_, oldest);
    }
    index_.insert(once_.begin());
    return once_.front();
  }

  [[gnu::noinline]] void Trim(std::list<Entry>& entries) {
    if (entries.size() <= half_) return;
    index_.erase(std::prev(entries.end()));
    entries.pop_back();
    ++evicted_;
  }

  void Save(bool whole, internal::StateEntry& packed, absl::FunctionRef<void()> emit) override {
    for (std::list<Entry>* entries : {&once_, &repeated_}) {
      Place at = whole ? entries->end() : std::ranges::find(*entries, false, &Entry::changed);
      while (at != entries->begin()) {
        --at;
        at->changed = false;
        Packer pack(packed);
        pack(at->key, at->repeated, at->value);
        emit();
      }
    }
  }

  void Restore(const internal::StateEntry& packed) override {
    Entry stored;
    Unpacker unpack(packed);
    unpack(stored.key, stored.repeated, stored.value);
    stored.hash = stored.key.Hash();
    if (const auto old = index_.extract(Search{stored.key, stored.hash}))
      (old.value()->repeated ? repeated_ : once_).erase(old.value());
    stored.changed = false;
    std::list<Entry>& entries = stored.repeated ? repeated_ : once_;
    entries.push_front(std::move(stored));
    index_.insert(entries.begin());
    const int64_t evicted = evicted_;
    Trim(entries);
    evicted_ = evicted;
  }

  int64_t size() const override { return std::ssize(index_); }
  int64_t evicted() const override { return evicted_; }

  const size_t half_;
  // Each from the entry that was used last.
  std::list<Entry> once_;
  std::list<Entry> repeated_;
  absl::flat_hash_set<Place, ByKey, ByKey> index_;
  int64_t evicted_ = 0;
};

}  // namespace driftgate
