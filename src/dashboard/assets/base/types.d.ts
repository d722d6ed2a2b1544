/** What an element can hold. `false`, `null` and `undefined` stand for nothing. */
type Content = Node | string | number | false | null | undefined | Content[];

type Properties<Tag extends keyof HTMLElementTagNameMap> = Partial<
  Omit<HTMLElementTagNameMap[Tag], 'style'>
> & { style?: Partial<CSSStyleDeclaration> };

interface MenuOption {
  value: string;
  label: string;
}

/** What a name in the address is set to: a value, a list of them, or null for none. */
type AddressChanges = Record<string, string | number | string[] | null>;
