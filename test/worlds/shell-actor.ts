// Pieces of a shell script that plays a world.

/** Defines `act NAME [JSON]`, which keeps the decision id. */
export const ACT = `reply=$(aec-world observe)
act() { reply=$(aec-world invoke --action "$1" --arguments-json "\${2:-{\\}}" --decision-id "$(sed 's/.*"decision_id":"\\([^"]*\\)".*/\\1/' <<< "$reply")" 2>&1); }
`
/** Ends the pump station's first session. */
export const VERIFY_A = `act request_post_maintenance_verification '{"reason":"r","pump_id":"pump-a","backlog_item_id":"backlog-a-verification-001"}'
act continue_operation '{"reason":"r"}'`
