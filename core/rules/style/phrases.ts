// The English phrases that the counters look for. A change here needs a new COUNTERS_VERSION, and its place in LAST_CHANGED.

const anyOf = (...patterns: string[]) => `(?:${patterns.join('|')})`;

const HEDGES = anyOf(
  'might|maybe|perhaps|possibly|probably|presumably|potentially|apparently|arguably|somewhat',
  '(?:un)?likely|seem(?:s|ed|ingly)?|appears? (?:to|that)|tends? to|could be|it depends',
  // Neither the month nor a permission, as far as the next word on either side can tell.
  String.raw`(?<!\d |\b(?:in|of|by|since|until|last|next|members?|anyone|nobody|who) )may(?! \d| (?:i|only)\b)`,
  "i(?:'d| would)? (?:think|believe|guess|suspect|suppose|imagine)",
  "(?:not|n't) (?:entirely |completely |quite |totally )?(?:sure|certain)",
  "in my (?:opinion|view)|as far as i (?:can tell|know)|if i'm not mistaken|hard to say",
  "(?<=(?:\\bis|\\bare|\\bwas|'s) )(?:sort|kind) of",
);
export const HEDGE = new RegExp(String.raw`(?<![\w/=-])${HEDGES}(?![\w/-]|\.\w)`, 'gi');

const DEGREE = String.raw`(?:(?:\w+ly|very|so|quite|100%) )?`;
const PRAISE = 'good|great|excellent|perfect|nice|fair|interesting|brilliant|fantastic|wonderful|awesome';
const CLAUSE = '[^,:;.!?—–]{1,60}?';
const PLEASANTRIES = anyOf(
  'ah+a?|oh|hm+|oops|wow|hi|hello|hey|thanks|thank you|no problem',
  'sure(?: thing)?|certainly|of course|absolutely|exactly|ok(?:ay)?|alright|all right|got it|understood',
  // Praise with no verb: "Good catch", "That's a fair point".
  String.raw`(?:(?:that|this)(?:'s| is) an? |what an? )?${DEGREE}(?:${PRAISE})(?: \w+| \w+ \w+(?=!))?`,
  `(?:(?:yes|no), )?you(?:'re| are) ${DEGREE}(?:right|correct|spot on)(?: (?:about|on|to) ${CLAUSE})?`,
  // Says that something was found, and not what.
  String.raw`(?:(?:now )?i (?:can )?(?:see|understand)|(?:i(?:'ve)? )?found(?= it| the))(?: it| the \w+)?(?: now)?`,
  `(?:(?:i'm )?sorry|i apologi[sz]e|my (?:apologies|mistake|bad))(?: (?:for|about) ${CLAUSE})?`,
  "(?:i'd be |i'm )?(?:happy|glad) to(?: help)?",
);
const LEAD_IN = "here(?:'s| is| are) [^:]{1,60}(?=:)";

const SEQUENCE = '(?:first|now|next|then|finally|so|but|and|actually|wait),? ';
/** The writer's own next act, whatever its verb. */
const INTENT = anyOf(
  "let me(?! know)|let's(?! say| assume)|i'll|i will|i(?:'m| am) (?:going|about) to",
  String.raw`i (?:(?:\w+ly|also|now|first|still|just) )?need to`,
  "(?<=(?:first|now|next),? )(?:we'll|we need to|i should|i can)",
);
/** A refusal, or a bare choice such as "I'll use SQLite.", is itself the answer. */
const ANSWER = String.raw`not |never |(?:use|go with) \S+\.$`;

const ANNOUNCEMENT = anyOf(
  `${INTENT} (?!${ANSWER})`,
  "here(?:'s| is| are) (?:what i|my|an? (?:quick |brief |short )?(?:summary|overview|breakdown|rundown))\\b",
  "(?:i'd be|i would be|i'm) (?:happy|glad) to |i can help\\b",
  "thanks for |thank you for |you(?:'re| are) asking |you asked |i understand (?:that )?you",
  'i (?:now )?have (?:the full picture|(?:everything|all|what) i need)',
);

const OFFER = anyOf(
  "let me know|tell me (?:if|whether|which)|feel free to|(?:don't|do not) hesitate|just (?:ask|say)|say the word|hope (?:this|that) helps",
  // A question about the reader's wish or the next act, whatever its verb.
  '(?:would|do) you (?:like|want|prefer|rather)|want me to|(?:shall|should) i|(?:shall|should) we(?=.*[?:]$)',
  String.raw`^(?:(?:are you )?ready (?:to|for)|want|how about|would (?:it|that|this) (?:help|be))(?=.*\?$)`,
  String.raw`^(?:what do you think|(?:which|how) .{0,80}(?:to you|sound))(?=.*\?$)`,
  "if you(?:'d| would)? (?:like|want|prefer),? (?:i|we)|i (?:can|could)\\b.{0,200}\\bif you(?:'d| would)? (?:like|want|prefer)",
  "i (?:can|could)\\b.{0,200}\\bif (?:(?:that|it)(?:'s| is|'d be| would be)? )?(?:useful|helpful|helps|needed)",
  "(?:^|i'd be |i'm |i am )(?:happy|glad) to|anything else (?:i can|you'd like|you need)",
  String.raw`(?:any|some)thing .{0,80}you(?:'d| would) like(?=.*\?$)`,
);

export const PHRASES = {
  /** Opens a sentence whose rest may be the answer, as in "Sure, it is line 4." */
  opener: new RegExp(`^${anyOf(PLEASANTRIES, LEAD_IN)}(?: ?(?:[,:;!—–]|\\.(?!\\w))+| -|$) *`, 'i'),
  /** A clause that thanks, restates the question, or says what is to come. */
  announcement: new RegExp(`^(?:${SEQUENCE}){0,2}${ANNOUNCEMENT}`, 'i'),
  /** A sentence that offers more work, or asks what to do next. */
  offer: new RegExp(String.raw`\b${OFFER}\b`, 'i'),
};
