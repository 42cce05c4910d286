// Asks the server for a reply, and writes it into its turn as it comes.

import { streamChat } from "./api.js";
import { messagesOf } from "./conversation.js";
import { refreshModel } from "./model.js";
import { sampling, systemMessage } from "./settings.js";

/** @import { Turn } from "./conversation.js" */

/**
 * Fills in the last turn. A failure is recorded there too, and nothing is thrown.
 * @param {Turn[]} turns @param {AbortSignal} signal @param {() => void} changed
 */
export async function receiveReply(turns, signal, changed) {
  const turn = turns[turns.length - 1];
  const fields = { messages: messagesOf(systemMessage(), turns), ...sampling() };
  let [pieces, firstTime] = [0, 0];
  try {
    for await (const { choices, usage, timings } of streamChat({ model: await refreshModel(), ...fields }, signal)) {
      const { delta, finish_reason } = choices?.[0] ?? {};
      turn.reply += delta?.content ?? "";
      turn.reasoning += delta?.reasoning_content ?? "";
      if (delta?.content || delta?.reasoning_content) {
        firstTime ||= performance.now();
        const seconds = (performance.now() - firstTime) / 1000;
        if (seconds > 0.5) turn.tokensPerSecond = pieces / seconds;
        pieces++;
      }
      turn.finish = finish_reason ?? turn.finish;
      turn.tokens = usage?.completion_tokens ?? turn.tokens;
      turn.tokensPerSecond = timings?.predicted_per_second ?? turn.tokensPerSecond;
      changed();
    }
  } catch (error) {
    if (!signal.aborted) turn.error = error instanceof Error ? error.message : String(error);
  }
}
