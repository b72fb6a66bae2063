// What a host finds in a program that can *review* its f16 copies: compare them
// with tensors that may have been written unseen, and renew only what differs.
//
// A call then runs twice, and each run has either all of the items or none. The
// *trial* has them if the copies have lately been right, and runs beside the
// comparison. The *retrial* has them if the trial had none, or read a wrong
// copy.

#ifndef PHASEC_ABI_REVIEW_H
#define PHASEC_ABI_REVIEW_H

namespace phasec::abi {

/// Comes before the trial, if the number of items has changed.
inline constexpr const char *admitProgram = "@admit";
/// It writes no copy that a trial with items reads, so the two may overlap.
inline constexpr const char *compareProgram = "@compare";
/// Comes after both, and before the retrial. It leaves right copies, and admits
/// the next trial.
inline constexpr const char *judgeProgram = "@judge";

/// The host sets this scalar to the call's number of items.
inline constexpr const char *reviewedItems = "@review.items";
/// The two runs read these in place of their program's `call` tensor.
inline constexpr const char *trialCall = "@review.trial";
inline constexpr const char *retrialCall = "@review.retrial";

} // namespace phasec::abi

#endif // PHASEC_ABI_REVIEW_H
