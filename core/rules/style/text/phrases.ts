// The English phrases that the counters look for. A change here needs a new COUNTERS_VERSION.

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

const PLEASANTRIES = anyOf(
  'sure(?: thing)?|certainly|of course|absolutely|ok(?:ay)?|alright|all right|got it|understood',
  'hi|hello|hey|thanks|thank you|no problem|great|perfect|excellent',
  "(?:(?:that|this)(?:'s| is) an? |what an? )?(?:really |very )?(?:good|great|excellent|nice|fair|interesting) (?:question|catch|point|idea|call|find|instinct|observation)",
  "you(?:'re| are) (?:absolutely|completely|totally) right",
  "(?:i'd be |i'm )?(?:happy|glad) to(?: help)?",
);
const LEAD_IN = "here(?:'s| is| are) [^:]{1,60}(?=:)";
/** Opens a sentence whose rest may be the answer, as in "Sure, it is line 4." */
export const OPENER = new RegExp(`^${anyOf(PLEASANTRIES, LEAD_IN)}(?: ?[,:;.!—–]+| -|$) *`, 'i');

const STEPS = anyOf(
  'start|begin|check|look|take|have|read|review|inspect|examine|investigate|explore|dig|open|search|trace',
  'run|verify|confirm|reproduce|explain|walk|go (?:through|over|ahead)|break|help|add|fix|implement|update',
);
/** A clause that thanks, restates the question, or says what is to come. */
export const ANNOUNCEMENT = new RegExp(
  `^(?:(?:first|now|next),? )?${anyOf(
    'let me (?!know)',
    `(?:i'll|i will|i'm going to|i need to|let's) (?:(?:first|now|quickly) )?${STEPS}\\b`,
    "here(?:'s| is| are) (?:what i|my|an? (?:quick |brief |short )?(?:summary|overview|breakdown|rundown))\\b",
    "(?:i'd be|i would be|i'm) (?:happy|glad) to |i can help\\b",
    "thanks for |thank you for |you(?:'re| are) asking |you asked |i understand (?:that )?you",
    'i (?:now )?have (?:the full picture|(?:everything|all|what) i need)',
  )}`,
  'i',
);

export const OFFER = new RegExp(
  String.raw`\b${anyOf(
    "let me know|tell me (?:if|whether|which)|feel free to|(?:don't|do not) hesitate|just (?:ask|say)|say the word|hope (?:this|that) helps",
    '(?:would|do) you (?:like|want) (?:me|help|an?|more)|want me to|(?:shall|should) i',
    "if you(?:'d| would)? (?:like|want|prefer),? i|i can\\b.{0,200}\\bif you(?:'d| would)? (?:like|want|prefer)",
    "i can\\b.{0,200}\\bif (?:(?:that|it)(?:'s| is|'d be| would be)? )?(?:useful|helpful|helps|needed)",
    "(?:^|i'd be |i'm |i am )(?:happy|glad) to|anything else (?:i can|you'd like|you need)",
  )}\b`,
  'i',
);
