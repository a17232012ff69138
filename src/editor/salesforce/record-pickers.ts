/** Pickers for objects and fields, for any dialog that has an `org`. */
import type { FieldEntry, ObjectEntry } from '../../salesforce/catalogue/record-entries.js';
import { namesIn } from '../../salesforce/records/names.js';
import type { Form } from '../form.js';
import { type Listing, Picker, type PickerOptions } from '../picker.js';
import { textOf } from '../text.js';
import { element } from '../widgets.js';
import { askOrg } from './catalogue.js';

const text = textOf('salesforce-query');

/** Where a picker's choice is kept. */
export interface Place {
  /** Opens the picker, which folds out under this button's row. */
  toggle: JQuery;
  get(): string;
  set(value: string): void;
}

export interface FieldPickerOptions {
  /** The object whose fields are listed. Undefined while there is none, or only a message can tell. */
  object(): string | undefined;
  /** The place holds a list with commas, and the picker stays open. */
  many?: boolean;
  /** Also lists fields such as `Owner.Email`. */
  withParents?: boolean;
  offers?(field: FieldEntry): boolean;
  /** For a list that holds more than names. */
  split?: (list: string) => string[];
}

/** A text field whose row has an `sfb-browse` button. */
export function placeOf(form: Form, property: string): Place {
  return {
    toggle: form.field(property).closest('.form-row').find('.sfb-browse'),
    get: () => form.text(property),
    set: (value) => form.set(property, value),
  };
}

function pickerAt(form: Form, toggle: JQuery, options: PickerOptions): Picker {
  const panel = element('div', 'sfb-record-picker').appendTo(toggle.closest('.form-row'));
  const picker = new Picker(panel, toggle, options);
  form.field('org').on('change', () => picker.isOpen && picker.open());
  // One open list is all that fits into a small window.
  form
    .part('.sfb-browse')
    .not(toggle)
    .on('click', () => picker.close());
  return picker;
}

export function addObjectPicker(
  form: Form,
  place: Place,
  offers: (object: ObjectEntry) => boolean = () => true,
): Picker {
  const load = async (): Promise<Listing> => {
    const { objects } = await askOrg<{ objects: ObjectEntry[] }>(form, 'objects');
    const isCustom = ({ name }: ObjectEntry): boolean => name.includes('__');
    const choices = objects
      .filter(offers)
      .sort((one, other) => Number(isCustom(other)) - Number(isCustom(one)))
      .map((object) => ({
        value: object.name,
        label: object.label,
        group: text(isCustom(object) ? 'pick.custom' : 'pick.standard'),
      }));
    return { choices, warnings: [] };
  };
  return pickerAt(form, place.toggle, { load, picked: (name) => place.set(name) });
}

export function addFieldPicker(form: Form, place: Place, options: FieldPickerOptions): Picker {
  const { many, withParents } = options;
  const load = async (fresh: boolean): Promise<Listing> => {
    const object = options.object();
    if (!object) throw new Error(text('pick.noObject'));
    const { fields } = await askOrg<{ fields: FieldEntry[] }>(form, 'fields', { object, withParents, fresh });
    const choices = fields
      .filter((field) => options.offers?.(field) ?? true)
      .map(({ name, label, parent }) => ({ value: name, label, group: parent || object }));
    return { choices, warnings: [] };
  };
  if (!many) return pickerAt(form, place.toggle, { load, picked: (name) => place.set(name) });

  const parts = (): string[] => (options.split ?? namesIn)(place.get());
  const isChosen = (name: string): boolean => parts().some((part) => part.toLowerCase() === name.toLowerCase());
  const picked = (name: string): void => {
    const others = parts().filter((part) => part.toLowerCase() !== name.toLowerCase());
    place.set((isChosen(name) ? others : [...others, name]).join(', '));
  };
  return pickerAt(form, place.toggle, { load, picked, isChosen });
}
