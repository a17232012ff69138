import { common } from './text.js';
import { button, element, icon, note, showOutcome } from './widgets.js';

export interface Choice {
  value: string;
  label: string;
  group: string;
  /** A few words of warning. */
  badge?: string;
}

export interface Listing {
  /** In the order to show them. */
  choices: Choice[];
  warnings: string[];
}

export interface PickerOptions {
  load(fresh: boolean): Promise<Listing>;
  picked(value: string): void;
  /** Makes it a list to tick, which stays open. */
  isChosen?(value: string): boolean;
}

/** An org has some thousand objects, and nobody scrolls that far. */
const mostPerGroup = 50;

/** A searchable list that folds out under a field. */
export class Picker {
  readonly footer = element('div', 'sfb-picker-footer');
  private readonly search = element('input').attr({
    type: 'search',
    placeholder: common('search'),
    'aria-label': common('search'),
  });
  private readonly list = element('div', 'sfb-picker-list');
  private readonly results = element('div');
  private listing: Listing = { choices: [], warnings: [] };
  private loading: Promise<Listing> | undefined;

  constructor(
    private readonly panel: JQuery,
    private readonly toggle: JQuery,
    private readonly options: PickerOptions,
  ) {
    const refresh = button('refresh', common('refresh'), () => this.load(true));
    const header = element('div', 'sfb-picker-header').append(this.search, refresh);
    panel.addClass('sfb-picker').append(header, this.list, this.footer);
    this.close();
    toggle.on('click', () => {
      if (this.isOpen) return this.close();
      this.open();
      this.search.trigger('focus');
    });
    this.search.on('input', () => this.render());
    panel.on('keydown', (event) => this.navigate(event));
  }

  get isOpen(): boolean {
    return this.toggle.attr('aria-expanded') === 'true';
  }

  open(): void {
    this.toggle.attr('aria-expanded', 'true');
    this.panel.show();
    void this.load(false);
  }

  close(): void {
    this.toggle.attr('aria-expanded', 'false');
    this.panel.hide();
  }

  private load(fresh: boolean): Promise<void> {
    const loading = (this.loading = this.options.load(fresh));
    return showOutcome(this.list, async () => {
      const listing = await loading;
      // A slow answer to an earlier question must neither replace a newer one, nor redraw rows under a click.
      if (loading !== this.loading) return [];
      this.listing = listing;
      this.render();
      return this.results;
    });
  }

  private render(): void {
    const words = String(this.search.val()).toLowerCase().split(/\s+/);
    const matches = this.listing.choices.filter(({ value, label }) =>
      words.every((word) => `${value} ${label}`.toLowerCase().includes(word)),
    );
    this.results.empty().append(this.listing.warnings.map((warning) => note('warning', warning)));
    if (matches.length === 0) this.results.append(note('plain', common('nothingFound')));
    for (const group of new Set(matches.map((choice) => choice.group))) {
      const members = matches.filter((choice) => choice.group === group);
      this.results.append(
        element('div', 'sfb-picker-group', group),
        members.slice(0, mostPerGroup).map((choice) => this.row(choice)),
        members.length > mostPerGroup ? note('plain', common('more', { number: members.length - mostPerGroup })) : [],
      );
    }
  }

  private row({ value, label, badge }: Choice): JQuery {
    const row = element('button', 'sfb-choice').attr({ type: 'button', title: value });
    const tick = (): JQuery => row.attr('aria-pressed', this.options.isChosen?.(value).toString() ?? null);
    return tick()
      .append(element('span', 'sfb-choice-label', label), label === value ? [] : element('span', 'sfb-code', value))
      .append(
        badge ? element('span', 'sfb-badge').append(icon('exclamation-triangle'), element('span', '', badge)) : [],
      )
      .on('click', () => {
        if (!this.options.isChosen) this.close();
        this.options.picked(value);
        if (this.options.isChosen) tick();
        else this.toggle.trigger('focus');
      });
  }

  /** Arrows move through the list, and Enter in the search field takes the first match. */
  private navigate(event: JQuery.KeyDownEvent): void {
    const stops = this.search.add(this.list.find('.sfb-choice'));
    const at = stops.index(event.target as HTMLElement);
    if (at < 0) return;
    if (event.key === 'ArrowDown') stops.eq(at + 1).trigger('focus');
    else if (event.key === 'ArrowUp') stops.eq(Math.max(0, at - 1)).trigger('focus');
    else if (event.key === 'Enter' && at === 0) stops.eq(1).trigger('click');
    else return;
    event.preventDefault();
  }
}
