#include "lib/access/token_list.h"

#include <cstdio>

#include <absl/strings/escaping.h>

#include "lib/base/file.h"

namespace driftgate {
namespace {

std::string TokenListPath(const std::string& state_dir) { return state_dir + "/state.tokens"; }

std::string LineOf(const std::string& hash) { return absl::BytesToHexString(hash) + "\n"; }

}  // namespace

void SaveTokenList(const std::string& state_dir, const TokensByHash& in_force) {
  std::string lines;
  for (const auto& [hash, token] : in_force) lines += LineOf(hash);
  const std::string path = TokenListPath(state_dir);
  if (lines.empty() || !WriteFileAtomically(path, lines).ok()) std::remove(path.c_str());
}

std::vector<std::string> RevokeUnlisted(const std::string& state_dir, TokenTable& tokens,
                                        Time now) {
  const std::string lines = ReadFile(TokenListPath(state_dir), 1 << 20).value_or("");
  std::vector<std::string> names;
  for (auto& [hash, token] : tokens.InForce()) {
    if (lines.find(LineOf(hash)) != std::string::npos) continue;
    *token.mutable_revoke_time() = ToProto(now);
    token.set_revoked_by("driftgate restore");
    tokens.Update(token);
    names.push_back(token.name());
  }
  return names;
}

}  // namespace driftgate
