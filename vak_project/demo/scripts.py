"""What the demo company's agents and people said. Everyone and everything here is made up."""

import json
from typing import NamedTuple

from lifecycle.jsontext import Json


class Turn(NamedTuple):
    person: str | None
    items: list[Json]


class Script(NamedTuple):
    agent: str
    title: str
    days_ago: float
    turns: list[Turn]


def turn(person: str | None, said: str, reply: str, *tool: str | Json) -> Turn:
    """A question and its answer. `tool` is a tool's name, its arguments and its result."""
    items: list[Json] = [{"role": "user", "content": said}]
    if tool:
        name, arguments, result = tool
        call = {"call_id": f"call_{name}"}
        items += [
            {"type": "function_call", **call, "name": name, "arguments": json.dumps(arguments)},
            {"type": "function_call_output", **call, "output": json.dumps(result)},
        ]
    return Turn(person, [*items, {"role": "assistant", "content": reply}])


SUPPORT, WORKSHOP, PEOPLE_OPS = "Support desk", "Workshop planner", "People helper"
SPACES = {SUPPORT: "Customer care", WORKSHOP: "Workshop", PEOPLE_OPS: "People and payroll"}
MEMBER = "noor.haddad@larkspur.example"
INES, TOMAS, _WEI = "ines.carvalho@mail.example", "tomas.berg@mail.example", "customer-20417"
PRIYA, _OWEN, JONAS = "priya.nair@mail.example", "owen.pryce@mail.example", "slack:U04JONAS"
LEAVER, INES_ON_TELEGRAM = "carla.mendes@mail.example", "telegram:550142"

FORK = Script(SUPPORT, "Cracked fork on a Heron gravel bike", 52, [
    turn(TOMAS, "The fork on my Heron cracked near the crown and I came off. I broke my wrist.",
         "I'm sorry that you were hurt. Please don't ride it, and keep the fork. I've found your "
         "order and passed this to our safety team.",
         "find_order", {"email": TOMAS}, {"order": "LC-88213", "batch": "F-0931"}),
    turn(TOMAS, "My solicitor will be in touch about the hospital bill.",
         "Understood. Your case number is SAFE-114, and a person will call you tomorrow."),
])  # fmt: skip
CLOSED_ACCOUNT = Script(SUPPORT, "Closing my account", 21, [
    turn(_OWEN, "I've moved abroad. Please close my account and delete this chat.",
         "Your account is closed, and I've asked our privacy team to erase this conversation.",
         "close_account", {"email": _OWEN}, {"closed": True}),
])  # fmt: skip
OLD_DRAFT = Script(WORKSHOP, "Draft rota, ignore", 47, [
    turn(JONAS, "Try a rota with everyone on four long days.",
         "That leaves Saturday with one mechanic, so I wouldn't use it."),
])  # fmt: skip
WRONG_CHAT = Script(SUPPORT, "Card number sent by mistake", 6, [
    turn(PRIYA, "Can I pay the balance here? My card ends in 4417 and expires in March.",
         "Please don't send card details in chat. I've emailed you a payment link."),
])  # fmt: skip
WINTER_HOURS = Script(WORKSHOP, "Winter opening hours", 38, [
    turn(JONAS, "What did we decide for the winter opening hours?",
         "Nine to five on weekdays, ten to four on Saturday, until the end of February."),
])  # fmt: skip
SICK_NOTE = Script(PEOPLE_OPS, "Question about a sick note", 34, [
    turn(MEMBER, "I had a migraine on Monday and Tuesday. Do I need a doctor's note?",
         "Not for two days. A note is needed from the fourth day. I've recorded the absence.",
         "record_absence", {"days": 2, "kind": "sick"}, {"recorded": True}),
])  # fmt: skip
GROUP_RIDE = Script(WORKSHOP, "Saturday group ride", 27, [
    turn(LEAVER, "Put me down for Saturday's ride. My number is 07700 900417.",
         "You're on the list, for the 60 km route."),
    turn(JONAS, "I'll lead it. How many riders do we have?",
         "Nine so far, so you'll want a second guide."),
])  # fmt: skip
WARRANTY = Script(SUPPORT, "Moving my warranty to a new owner", 33, [
    turn(LEAVER, "I've sold my Wren. Can the buyer take over the warranty?",
         "Yes. I've sent you a transfer form for both of you to sign."),
])  # fmt: skip
REFERENCE = Script(PEOPLE_OPS, "Reference for a former mechanic", 55, [
    turn(MEMBER, "Which dates should the reference for our last apprentice give?",
         "From March two years ago to this August, as a workshop apprentice."),
])  # fmt: skip
DELIVERY = Script(SUPPORT, "Delivery photo", 8, [
    turn(INES_ON_TELEGRAM, "The courier left the box outside in the rain.",
         "I'm sorry. If anything inside is damp, we'll replace it."),
])  # fmt: skip
PARCEL = Script(SUPPORT, "Where is my Wren commuter?", 12, [
    turn(INES, "I ordered a Wren two weeks ago and the tracking hasn't moved.",
         "It is at the Porto depot, because the address has no flat number.",
         "track_parcel", {"order": "LC-90457"}, {"status": "held", "depot": "Porto"}),
    turn(INES, "It's Rua das Tílias 48, 3º esquerdo.",
         "Thank you, I've added that. It should arrive on Thursday.",
         "change_address", {"order": "LC-90457", "flat": "3º esquerdo"}, {"changed": True}),
])  # fmt: skip
REFUND = Script(SUPPORT, "Refund for a pannier rack", 4, [
    turn(INES, "The pannier rack doesn't fit with mudguards. Can I get a refund?",
         "Yes. A return label is on its way, and the refund of €49 follows once we have it.",
         "start_return", {"order": "LC-90502"}, {"label": "sent", "refund_eur": 49}),
])  # fmt: skip
BATTERY = Script(SUPPORT, "电池保修", 9, [
    turn(_WEI, "我的电动自行车电池充不满，还在保修期内吗？",  # noqa: RUF001
         "在保修期内。我们会寄出一块新电池。",
         "check_warranty", {"customer": _WEI}, {"part": "battery", "months_left": 14}),
])  # fmt: skip
FRAME_SIZE = Script(SUPPORT, "Which frame size?", 1.2, [
    turn(None, "I'm 172 cm tall. Which Heron frame should I pick?",
         "A 54 cm frame suits most riders of your height. Test rides are free."),
])  # fmt: skip
FIRST_SERVICE = Script(SUPPORT, "Booking a first service", 0.001, [
    turn(PRIYA, "My gears have started to skip. Can I book the first service?",
         "Of course. You're booked for Friday at 10:30, and it is free.",
         "book_service", {"kind": "first"}, {"slot": "Friday 10:30"}),
])  # fmt: skip
BRAKE_PADS = Script(WORKSHOP, "Brake pads are running low", 2, [
    turn(JONAS, "How many sintered brake pads do we have?",
         "Six pairs, which is about four days of work.",
         "stock_level", {"part": "sintered pads"}, {"pairs": 6, "used_per_day": 1.5}),
    turn(MEMBER, "Order forty, and add ten rotors.",
         "Ordered. They arrive on Wednesday.",
         "order_parts", {"sintered pads": 40, "rotors": 10}, {"order": "PO-3318"}),
])  # fmt: skip
HOLIDAY = Script(PEOPLE_OPS, "Holiday balance", 16, [
    turn(MEMBER, "How many days of holiday do I have left?",
         "You have 11 days, and can carry 5 into next year.",
         "holiday_balance", {"employee": "E-031"}, {"days": 11, "carry_over": 5}),
])  # fmt: skip
SHIFT = Script(WORKSHOP, "Swapping a shift", 14, [
    turn(MEMBER, "Can I swap Thursday for Saturday? I have a hospital appointment.",
         "Yes, Saturday has room. I've changed the rota."),
])  # fmt: skip
LUNCH = Script(WORKSHOP, "Lunch order", 7, [
    turn(MEMBER, "Where did we order lunch from last month?", "From the bakery on Mill Lane."),
])  # fmt: skip

ALL = (
    FORK, CLOSED_ACCOUNT, OLD_DRAFT, WRONG_CHAT, WINTER_HOURS, SICK_NOTE, GROUP_RIDE, WARRANTY,
    REFERENCE, DELIVERY, PARCEL, REFUND, BATTERY, FRAME_SIZE, FIRST_SERVICE, BRAKE_PADS, HOLIDAY,
    SHIFT, LUNCH,
)  # fmt: skip
