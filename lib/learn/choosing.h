// Which activity is most worth an analyst's minute.
#pragma once

#include <cstdint>
#include <functional>

#include "lib/detect/knowledge.h"
#include "lib/learn/answer_book.h"

namespace driftgate {

// How many questions about the activity's host have been asked lately. Nothing if the activity
// itself has been, or has an answer.
using TimesAsked = std::function<std::optional<int>(const ActivityPool::Entry&)>;

// How much speaks against an activity: what behaviours or the model have found, or its peer.
v1::Severity SuspicionOf(const ActivityPool::Entry& entry, const AnswerBook& answers);

// The most suspect, from the hosts that were asked about least. Null if there is none.
const ActivityPool::Entry* ChooseFinding(const ActivityPool& pool, const AnswerBook& answers,
                                         const TimesAsked& times_asked);

// Of the rest, two times in three a rare and new one, and else the one that the model finds most
// suspect.
const ActivityPool::Entry* ChooseToExplore(const ActivityPool& pool, const ActivityScorer& model,
                                           const TimesAsked& times_asked, int64_t turn, Time now);

}  // namespace driftgate
