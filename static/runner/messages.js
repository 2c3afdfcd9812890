/** What the server sends. `yoked.sessions.messages` defines and describes each of these. */

/** @import { Json } from "./types.js" */

/** @typedef {Record<string, string | number | null>} Answers */

/** @typedef {{outcome: string, code: string | null, url: string | null}} Exit */

/**
 * @typedef {object} Question
 * @property {string} key
 * @property {string} prompt
 * @property {"choice" | "number" | "text"} type
 * @property {Record<string, string>} options
 * @property {string[]} option_order An object would put keys that look like numbers first.
 * @property {boolean} required
 * @property {number | null} minimum
 * @property {number | null} maximum
 */

/**
 * @typedef {object} Script
 * @property {number} version
 * @property {string} title
 * @property {string} language
 * @property {string} task
 * @property {Json} briefing
 * @property {{address: string, description: string}[]} pictures
 * @property {number} minutes
 * @property {Record<string, string>} texts
 * @property {string[]} devices
 * @property {Question[]} checks
 * @property {Question[]} questionnaire
 * @property {boolean} meet_twin
 * @property {LabSettings | null} lab
 */

/**
 * @typedef {object} LabSettings
 * @property {boolean} experimenter_ends_breaks
 * @property {string} experimenter_key
 * @property {Record<string, string>} keys
 * @property {string} photodiode
 * @property {number} photodiode_px
 * @property {boolean} markers
 * @property {number} marker_port
 */

/**
 * @typedef {object} Entry
 * @property {string} slug
 * @property {Script} script
 * @property {"draft" | "open" | "paused" | "closed"} status
 * @property {boolean} has_room
 * @property {string} visitor
 * @property {string | null} link_problem
 * @property {Record<string, Exit | undefined>} exits
 * @property {string | null} recruiter_url
 */

/**
 * @typedef {object} Wait
 * @property {"early" | "due" | "lapsed"} stage
 * @property {string} opens_at
 * @property {string} closes_at
 * @property {number} minutes
 * @property {string | null} code
 * @property {string | null} url
 */

/**
 * @typedef {object} AdaptiveBlock
 * @property {number} start
 * @property {number} stop
 * @property {number} due_after
 * @property {boolean} settled
 * @property {number | null} chosen
 * @property {Json[]} steps
 */

/**
 * @typedef {object} SessionState
 * @property {string} participant
 * @property {"real" | "preview" | "simulated"} kind
 * @property {string | null} trying_out
 * @property {string} status
 * @property {string | null} consented_at
 * @property {number} run
 * @property {Script} script
 * @property {number} check_attempts
 * @property {number} check_attempts_left
 * @property {string[]} wrong_checks
 * @property {Json[]} steps
 * @property {AdaptiveBlock[]} blocks
 * @property {Record<string, Json | null>} responses
 * @property {number | null} points
 * @property {"study" | "visit" | null} earned
 * @property {number} visit
 * @property {number} visits
 * @property {Wait | null} wait
 * @property {Exit | null} exit
 */

/**
 * @typedef {object} TwinCurves
 * @property {boolean} ready
 * @property {string[]} phase_names
 * @property {number[]} phase_ends
 * @property {(number | null)[]} person
 * @property {(number | null)[]} twin
 */

export {};
