// The file state.tokens lists the hashes of the tokens in force, outside the store. A backup does
// not know of later revocations, and this list does.
#pragma once

#include <string>
#include <vector>

#include "lib/access/token_table.h"
#include "lib/base/time.h"

namespace driftgate {

// If the list cannot be written it is removed, so it never names a revoked token.
void SaveTokenList(const std::string& state_dir, const TokensByHash& in_force);

// Revokes each token of a restored table that the list lacks, which is all of them if there is no
// list. Returns their names.
std::vector<std::string> RevokeUnlisted(const std::string& state_dir, TokenTable& tokens, Time now);

}  // namespace driftgate
