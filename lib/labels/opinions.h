// Who answered what. The table of labels keeps every answer, so these only read it.
#pragma once

#include <string>
#include <vector>

#include "driftgate/v1/analyst_service.pb.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// Each analyst's latest answer about the flow since its label was last retracted, from the newest.
std::vector<v1::Opinion> OpinionsOn(const SQLite::Database& db, const std::string& flow_id);

// Whether the analyst has answered otherwise about this flow. Such an answer is stored even if it
// repeats the one in force, since it settles a disagreement.
bool ChangesOpinion(const SQLite::Database& db, const std::string& flow_id,
                    const std::string& analyst, v1::Label label);

// The flows on which the answer in force replaced another analyst's benign or attack, from the
// newest.
std::vector<v1::Disagreement> Disagreements(const SQLite::Database& db);

v1::Contributors ContributorsTo(const SQLite::Database& db, int64_t proposal_id,
                                int64_t challenger_version);

}  // namespace driftgate
