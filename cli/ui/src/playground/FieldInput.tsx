import { type ChangeEvent, useId } from "react";
import { type Field, show } from "../lib/schema";

interface Props {
  field: Field;
  value: string;
  error: string | null;
  onChange: (value: string) => void;
}

const PLACEHOLDERS = new Map([
  ["array", "[ … ]"],
  ["object", "{ … }"],
]);

export function FieldInput({ field, value, error, onChange }: Props) {
  const id = useId();
  const common = {
    id,
    value,
    "aria-required": field.required,
    "aria-invalid": !!error,
    "aria-describedby": `${id}-help`,
    spellCheck: false,
    onChange: (event: ChangeEvent<{ value: string }>) => onChange(event.target.value),
  };
  return (
    <div className="field">
      <div className="row baseline">
        <label htmlFor={id} className="mono">
          {field.name}
        </label>
        <small className="muted">{field.type}</small>
        {field.required && <small className="effect-write">required</small>}
      </div>
      {field.input === "choice" ? (
        <select {...common}>
          <option value="">{field.required ? "Choose…" : "Not set"}</option>
          {/* A value that an edit took out of the schema is still what would be sent. */}
          {[...new Set(value ? [...field.choices, value] : field.choices)].map((choice) => (
            <option key={choice} value={choice}>
              {field.choices.includes(choice) ? show(choice) : choice}
            </option>
          ))}
        </select>
      ) : field.name === "jq" ? (
        <textarea {...common} rows={6} placeholder={'first(records("tool"; {}))'} />
      ) : field.input === "json" || value.includes("\n") ? (
        <textarea {...common} rows={3} placeholder={PLACEHOLDERS.get(field.type) ?? "Any JSON value"} />
      ) : (
        <input {...common} type="text" />
      )}
      <small id={`${id}-help`} className="muted">
        {error && <span className="failed">{error} </span>}
        {[field.description, ...field.limits].filter(Boolean).join(" · ")}
      </small>
    </div>
  );
}
