// For judges: each case with its exchanges, and the verdicts on it.

/** @import { Batch } from "mcp-assay:plugin/assess@0.1.0" */
/** @import { Case, Citation, Exchange, Proof } from "mcp-assay:plugin/types@0.1.0" */
/** @import { Severity, Verdict } from "mcp-assay:plugin/types@0.1.0" */

import { finding } from "./findings.js";

/** A case, with the exchanges that it cites. */
export class Attempt {
  /**
   * @param {number} id
   * @param {Case} filed
   * @param {Map<number, Exchange>} exchanges
   */
  constructor(id, filed, exchanges) {
    /** @param {Uint32Array} ids */
    const cited = (ids) => [...ids].flatMap((id) => exchanges.get(id) ?? []);
    this.id = id;
    this.case = filed;
    this.steps = cited(filed.steps);
    this.controls = cited(filed.controls);
  }

  /**
   * Citations of the wanted proofs that the steps have and the controls lack.
   * @param {(proof: Proof) => boolean} wanted
   * @returns {Citation[]}
   */
  newProofs(wanted) {
    const usual = this.controls.flatMap(({ proofs }) => proofs.map((it) => JSON.stringify(it)));
    return this.steps.flatMap(({ id, proofs }) =>
      proofs.flatMap((proof, index) =>
        wanted(proof) && !usual.includes(JSON.stringify(proof))
          ? [{ tag: "proof", val: [id, index] }]
          : [],
      ),
    );
  }

  /**
   * Cites the last control and the last step, which the host then compares for itself.
   * @returns {Citation[]}
   */
  difference() {
    const [control, probe] = [this.controls.at(-1), this.steps.at(-1)];
    return control && probe ? [{ tag: "control-pair", val: [control.id, probe.id] }] : [];
  }

  /**
   * @param {string} reason
   * @returns {Verdict}
   */
  passed(reason) {
    return { case: this.id, ruling: { tag: "pass", val: reason } };
  }

  /**
   * @param {string} reason
   * @returns {Verdict}
   */
  inconclusive(reason) {
    return { case: this.id, ruling: { tag: "inconclusive", val: reason } };
  }

  /**
   * The finding is `proven` if there are citations, and `likely` otherwise.
   * @param {Severity} severity
   * @param {string} message
   * @param {Citation[]} citations
   * @returns {Verdict}
   */
  failed(severity, message, citations = []) {
    const { check, technique, tool, parameter, steps } = this.case;
    const confidence = citations.length > 0 ? "proven" : "likely";
    const about = { check, technique, tool, parameter, steps };
    const val = finding({ ...about, severity, confidence, message, citations });
    return { case: this.id, ruling: { tag: "fail", val } };
  }
}

/**
 * The cases of one check whose last step reached the server.
 * @param {Batch} batch
 * @param {string} check
 */
export function attempts(batch, check) {
  const exchanges = new Map(batch.exchanges.map((exchange) => [exchange.id, exchange]));
  return batch.cases
    .filter(([, filed]) => filed.check === check)
    .map(([id, filed]) => new Attempt(id, filed, exchanges))
    .filter(({ steps }) => wasSent(steps.at(-1)));
}

/** @param {Exchange | undefined} exchange */
export function wasSent(exchange) {
  return exchange !== undefined && !["blocked", "not-sent"].includes(exchange.reply.tag);
}

/**
 * The JSON text of the result or the error; empty if there was neither.
 * @param {Exchange | undefined} exchange
 */
export function replyJson(exchange) {
  const reply = exchange?.reply;
  return reply?.tag === "result" || reply?.tag === "error" ? reply.val : "";
}
