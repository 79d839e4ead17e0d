"""A small team's chat, with questions that it answers and questions that it does not. Model-written."""

from datetime import UTC, datetime, timedelta

LINES = [
    ("Ana", "Morning all!"),
    ("Ana", "My favourite editor is Helix."),
    ("Bo", "I'm allergic to peanuts, so please keep them out of the office snacks."),
    ("Cy", "Noted."),
    ("Cy", "We deploy on Thursdays."),
    ("Ana", "The staging database listens on port 5433."),
    ("Bo", "Who is running the retro this month?"),
    ("Cy", "Priya volunteered."),
    ("Ana", "ERR_4012 was caused by an expired certificate on the gateway."),
    ("Bo", "thanks!"),
    ("Bo", "I adopted a greyhound called Biscuit."),
    ("Cy", "The gateway contract costs $1,200 a month."),
    ("Ana", "I moved to Lisbon in the spring and love it here."),
    ("Cy", "Bo broke his wrist skiing, so he will be slow to type."),
    ("Ana", "We picked Postgres over MongoDB because we need transactions."),
    ("Bo", "The wifi password is on the fridge."),
    ("Cy", "I play the cello in an amateur orchestra."),
    ("Ana", "Where is the offsite?"),
    ("Bo", "Sintra, at the old monastery."),
    ("Cy", "Invoices go to Marta in accounting."),
    ("Bo", "The mobile app crashes on Android 12 when the camera opens."),
    ("Ana", "Always run the migrations before restarting the workers."),
    ("Cy", "My daughter starts school in September."),
    ("Bo", "I drive a blue Volvo."),
    ("Ana", "See you tomorrow."),
]
_START = datetime(2026, 3, 2, 9, tzinfo=UTC)
MESSAGES = [
    {"sessionId": "general", "author": author, "content": text, "timestamp": _START + timedelta(minutes=n)}
    for n, (author, text) in enumerate(LINES)
]

ANSWERED = {
    "What is Ana's favourite editor?": "Helix",
    "Which editor does Ana like?": "Helix",
    "what editor does ana use": "Helix",
    "Does anyone have a food allergy?": "peanuts",
    "What can't Bo eat?": "peanuts",
    "When do we deploy?": "Thursdays",
    "Which day are deployments?": "Thursdays",
    "What port does staging use?": "5433",
    "Who runs the retro?": "Priya",
    "ERR_4012": "certificate",
    "Why did we get ERR_4012?": "certificate",
    "What is the name of Bo's dog?": "Biscuit",
    "Does Bo have a pet?": "Biscuit",
    "How much do we pay for the gateway?": "1,200",
    "Where does Ana live?": "Lisbon",
    "Why did we choose Postgres?": "transactions",
    "Where can I find the wifi password?": "fridge",
    "What instrument does Cy play?": "cello",
    "Where is the offsite?": "Sintra",
    "Who handles invoices?": "Marta",
    "What is wrong with the Android app?": "crashes",
    "What should I do before restarting workers?": "migrations",
    "What car does Bo have?": "Volvo",
    "Who is Marta?": "accounting",
}
# The default embedder puts these no nearer than an unrelated message, so they are found but not quoted.
DISTANT = {"How did Bo get injured?": "wrist", "Does Cy have children?": "daughter"}
NEVER_DISCUSSED = [
    "What is the capital of Mongolia?",
    "What is Ana's favourite colour?",
    "What is Ana's favourite film?",
    "What is Bo's favourite editor?",
    "When is Bo's birthday?",
    "What is Cy's salary?",
    "Where did Ana go to university?",
    "Does Ana have a pet?",
    "What is the office dress code?",
    "How many days of holiday do we get?",
    "Which Kubernetes version do we run?",
    "What caused ERR_5099?",
    "Who won the football on Sunday?",
    "How much does the coffee machine cost?",
    "What is Priya's phone number?",
    "What does Zed think about Rust?",
    "Which port does Redis use?",
    "When is the Christmas party?",
    "How do I bake sourdough?",
    "Who is our lawyer?",
    "What is the parental leave policy?",
    "Which team won the hackathon?",
    "What languages does Cy speak?",
    "zxqv",
]
