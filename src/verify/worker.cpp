#include <cstdlib>
#include <map>

#include "base/refusal.h"
#include "cleave/verify.h"
#include "os/process.h"
#include "verify/onnxruntime.h"
#include "verify/packet.h"
#include "verify/protocol.h"

namespace cleave::verification {
namespace {

using protocol::Call;
using protocol::Names;
using protocol::SessionId;

std::string failure(const Diagnostic& error) { return packet::pack(false, error); }

void serve(Engine& engine, const os::Channel& channel) {
  std::map<SessionId, std::unique_ptr<Session>> sessions;
  channel.send(packet::pack(true, engine.name(), engine.version()));
  while (true) {
    packet::Reader head(channel.receive());
    const auto call = head.take<Call>();
    std::unique_ptr<Session>& session = sessions[head.take<SessionId>()];
    for (const SessionId id : head.take<std::vector<SessionId>>()) sessions.erase(id);
    if (call == Call::kRun) {
      packet::Reader body(channel.receive());
      const auto inputs = body.take<Values>();
      const Result<Values> outputs =
          session->run(inputs, body.take<Names>(), std::chrono::seconds::max());
      channel.send(outputs ? packet::pack(true, *outputs) : failure(outputs.error()));
    } else {
      auto loaded = engine.load(channel.receive(), call == Call::kLoadOptimized);
      channel.send(loaded ? packet::pack(true) : failure(loaded.error()));
      if (loaded) session = *std::move(loaded);
    }
  }
}

}  // namespace

void be_worker() noexcept {
  const os::Channel channel = os::attach_to_parent();
  try {
    channel.send_line(protocol::kGreeting);
    try {
      serve(*load_onnxruntime(channel.receive()), channel);
    } catch (const Refusal& refusal) {
      channel.send(failure(refusal.diagnostic));
    }
  } catch (const os::ChannelClosed&) {
    std::_Exit(1);
  }
  std::_Exit(0);
}

}  // namespace cleave::verification
