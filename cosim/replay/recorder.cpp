#include "verbena/cosim/replay/recorder.hpp"

#include "verbena/cosim/replay/recorded_outputs.hpp"

namespace verbena::recording {

// It may outlast the recorder, but by then it is closed.
class Recorder::Memory final : public live::ClientMemory {
 public:
  Memory(Recorder& recorder, Client client, std::shared_ptr<ClientMemory> real)
      : recorder_(&recorder), client_(client), real_(std::move(real)) {}

  bool read(std::uint64_t address, wire::Bytes data) override {
    Entry entry = dma_read(client_, address, data.size());
    const bool done = real_->read(address, data);
    if (done) {
      entry.body.append(reinterpret_cast<const char*>(data.data()), data.size());
    }
    return note(std::move(entry), done);
  }
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose purpose) override {
    return note(dma_write(client_, address, data), real_->write(address, data, purpose));
  }

  void accept(const bridge::MemoryOffer& offer) override { real_->accept(offer); }
  void file_closed(bridge::FileId file) override { real_->file_closed(file); }
  void close() override {
    real_->close();
    recorder_ = nullptr;
  }
  void set_post_time(Picoseconds time) override { real_->set_post_time(time); }
  void program_is_busy_until(Picoseconds time) override { real_->program_is_busy_until(time); }
  void program_always_polls() override { real_->program_always_polls(); }
  void program_posted() override { real_->program_posted(); }
  void program_is_idle(std::uint32_t notices) override { real_->program_is_idle(notices); }
  void program_is_woken() override { real_->program_is_woken(); }
  void program_is_blocked(bool blocked) override { real_->program_is_blocked(blocked); }
  void program_sleeps() override { real_->program_sleeps(); }

 private:
  bool note(Entry entry, bool done) {
    if (recorder_ != nullptr) {
      entry.failed = !done;
      recorder_->add(std::move(entry));
    }
    return done;
  }

  Recorder* recorder_;
  Client client_;
  std::shared_ptr<ClientMemory> real_;
};

Recorder::Recorder(File& file, ProgramIo& io, const sim::Calendar& calendar,
                   const std::filesystem::path& fabric_folder)
    : file_(file), io_(io), calendar_(calendar) {
  add({.kind = EntryKind::kStart, .body = bridge::join_words({fabric_folder})});
  flush();
}

void Recorder::add(Entry entry) {
  if (!ended_) {
    entry.time = last_entry_ = calendar_.now();
    file_.add(entry);
    ended_ = entry.kind == EntryKind::kEnd;
  }
}

void Recorder::input(EntryKind kind, std::string body, Client client) {
  add({.kind = kind,
       .client = client,
       .events_due = calendar_.next_event_time() <= calendar_.now(),
       .body = std::move(body)});
}

void Recorder::message_arrived(const live::ClientId& client, const bridge::Message& message) {
  const auto [known, is_new] = clients_.try_emplace(client);
  if (is_new) {
    known->second = Client{++clients_seen_};
  }
  input(EntryKind::kMessage, encode(message), known->second);
}

void Recorder::client_left(const live::ClientId& client) {
  if (const auto known = clients_.extract(client)) {
    input(EntryKind::kClientLeft, {}, known.mapped());
  }
}

void Recorder::frame_sent(wire::ConstBytes frame) {
  add(frame_out(frame));
}

// Flows need no input, so without these marks a killed run might replay to long before its end.
void Recorder::flush() {
  constexpr std::chrono::milliseconds kBetweenMarks{250};
  if (const auto now = std::chrono::steady_clock::now();
      now >= next_mark_ && calendar_.now() > last_entry_) {
    next_mark_ = now + kBetweenMarks;
    input(EntryKind::kTimePassed);
  }
  file_.flush();
}

void Recorder::send(const live::ClientId& client, const bridge::Message& message) {
  if (const auto known = clients_.find(client); known != clients_.end()) {
    if (std::optional<Entry> entry = sent(known->second, message)) {
      add(std::move(*entry));
    }
    io_.send(client, message);
  }
}

std::shared_ptr<live::ClientMemory> Recorder::memory_of(const live::ClientId& client) {
  return std::make_shared<Memory>(*this, clients_.at(client), io_.memory_of(client));
}

void Recorder::attached(const live::ClientId& client, const driver::Driver& device) {
  if (const auto known = clients_.find(client); known != clients_.end()) {
    add(sysfs_seen(known->second, device));
  }
}

}  // namespace verbena::recording
