"""What a caller may rely on once it has been told yes."""

from simulation.model.facts import is_open


def is_in_effect(model, call, answer):
    facts, args, who = model.facts, call.args, call.who
    todo = facts.todos.get(args.get("todo"), {})
    match call.name:
        case "add" | "monitor add":
            return _is_as_asked(facts.todos.get(answer), args)
        case "assign":
            owners = todo.get("claimed_by"), todo.get("assignee_user")
            return owners == (args.get("agent"), args.get("user"))
        case "reopen":
            return is_open(todo)
        case "hold" | "unhold":
            hold = facts.ledgers["holds"].get(args["todo"])
            return bool(hold and "lifted_at" not in hold) == (call.name == "hold")
        case "mode":
            moded = facts.agents[args["name"]] if "name" in args else facts.goals[args["goal"]]
            return moded["mode"] == args["mode"]
        case "quota":
            return facts.goals[args["goal"]].get("slots") == args.get("allowance")
        case "budget":
            return _has_budget(facts, args)
        case "undepend":
            return args["on"] not in todo.get("blocked_by", ())
        case "claim" if answer:
            return facts.todos[answer.todo].get("checkout_run_id") == answer.run
        case "dispatch" | "run start" if answer:
            return "ended_at" not in facts.runs[answer]
        case "done" | "submit":
            is_dropped = "withdrawn" in todo and "reviewers" in todo  # nobody wants it reviewed
            is_handed_in = todo["status"] in ("done", "in_review") or is_dropped
            return is_handed_in and "checkout_run_id" not in todo
        case "release" | "handoff" | "force release":
            return "checkout_run_id" not in todo
        case "block":
            return todo["status"] in ("blocked", "cancelled")
        case "cancel" | "monitor retire":
            return not is_open(todo)
        case "depend":
            return args["on"] in todo["blocked_by"]
        case "comment":
            notes = facts.ledgers["notes"].values()
            mentioned = facts.agents[args["mention"]]
            is_silent = "retired" in mentioned or model.label(who) == f"agent:{args['mention']}"
            return any(args["text"] in note.get("text", "") for note in notes) and (
                is_silent or "mentioned" in facts.undelivered(args["mention"], args["todo"])
            )
        case "gate approve" | "gate reject":
            return facts.todos[args["gate"]]["decision"].startswith(call.name.split()[1])
        case "decompose":
            return all(facts.todos[child]["title"] == key for key, child in answer.items())
        case "propose":
            return all(key in facts.todos for key in answer if key)
        case "settle" | "run cancel":
            return "ended_at" in facts.runs[args["run"]]
    return True


def _is_as_asked(todo, args):
    """The other promises take a todo's bounds from its record, so none may go missing."""
    bounds = ("authority", "reviewers", "blocked_by")
    return (
        todo is not None
        and todo["title"] == args["title"]
        and all({*args.get(name, ())} <= {*todo.get(name, ())} for name in bounds)
        and len(todo.get("required_write_scopes", ())) == len(args.get("write_scopes", ()))
    )


def _has_budget(facts, args):
    whose = args.get("name"), args.get("goal"), args["per"]
    amounts = {unit: args[unit] for unit in ("usd", "tokens", "runs") if unit in args}
    for budget in facts.ledgers["budgets"].values():
        if (budget.get("agent"), budget.get("goal_id"), budget["per"]) == whose:
            return bool(amounts) and amounts.items() <= budget.items()
    return not amounts
