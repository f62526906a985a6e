// Version 2 of the counters, as released. Runs registered under it are resumed, marked and verified with it.
import { anyOf, type Phrases } from './phrases.ts';

const PLEASANTRIES = anyOf(
  'sure(?: thing)?|certainly|of course|absolutely|ok(?:ay)?|alright|all right|got it|understood',
  'hi|hello|hey|thanks|thank you|no problem|great|perfect|excellent',
  "(?:(?:that|this)(?:'s| is) an? |what an? )?(?:really |very )?(?:good|great|excellent|nice|fair|interesting) (?:question|catch|point|idea|call|find|instinct|observation)",
  "you(?:'re| are) (?:absolutely|completely|totally) right",
  "(?:i'd be |i'm )?(?:happy|glad) to(?: help)?",
);
const LEAD_IN = "here(?:'s| is| are) [^:]{1,60}(?=:)";
/** Opens a sentence whose rest may be the answer, as in "Sure, it is line 4." */
const OPENER = new RegExp(`^${anyOf(PLEASANTRIES, LEAD_IN)}(?: ?[,:;.!—–]+| -|$) *`, 'i');

const STEPS = anyOf(
  'start|begin|check|look|take|have|read|review|inspect|examine|investigate|explore|dig|open|search|trace',
  'run|verify|confirm|reproduce|explain|walk|go (?:through|over|ahead)|break|help|add|fix|implement|update',
);
/** A clause that thanks, restates the question, or says what is to come. */
const ANNOUNCEMENT = new RegExp(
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

const OFFER = new RegExp(
  String.raw`\b${anyOf(
    "let me know|tell me (?:if|whether|which)|feel free to|(?:don't|do not) hesitate|just (?:ask|say)|say the word|hope (?:this|that) helps",
    '(?:would|do) you (?:like|want) (?:me|help|an?|more)|want me to|(?:shall|should) i',
    "if you(?:'d| would)? (?:like|want|prefer),? i|i can\\b.{0,200}\\bif you(?:'d| would)? (?:like|want|prefer)",
    "i can\\b.{0,200}\\bif (?:(?:that|it)(?:'s| is|'d be| would be)? )?(?:useful|helpful|helps|needed)",
    "(?:^|i'd be |i'm |i am )(?:happy|glad) to|anything else (?:i can|you'd like|you need)",
  )}\b`,
  'i',
);

export const PHRASES_2: Phrases = { opener: OPENER, announcement: ANNOUNCEMENT, offer: OFFER };
