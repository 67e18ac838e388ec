/* Tables that sort and filter, and make elements only for the rows that they show. */
'use strict';

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string|number} value what it sorts by; strings are also what the filter searches
 * @property {(row: Row, value: any) => Content} [cell] by default the value
 * @property {string} [classes]
 */

/**
 * @template Row
 * @param {string} title @param {(row: Row) => number} value @param {(value: number) => Content} format
 * @returns {Column<Row>}
 */
const numberColumn = (title, value, format = formatCount) => ({
    title,
    value,
    cell: (_, number) => format(number),
    classes: 'number',
});

/**
 * @template Row
 * @param {string} title @param {(row: Row) => string} value @param {(row: Row) => Content} [cell]
 * @returns {Column<Row>}
 */
const nameColumn = (title, value, cell = row => userName(value(row))) => ({
    title,
    value,
    cell,
    classes: 'wide',
});

/** @template Row */
class Table {
    /**
     * @param {Row[]} rows @param {Column<Row>[]} columns
     * @param {{sortBy?: number, pageSize?: number, isBrief?: boolean}} options `sortBy` is a column; a brief
     *     table shows its first page and nothing else
     */
    constructor(rows, columns, {sortBy = -1, pageSize = 12, isBrief = false} = {}) {
        this.rows = rows;
        this.columns = columns;
        this.sortBy = sortBy;
        this.isDescending = true;
        this.limit = pageSize;
        /** @type {(row: Row) => boolean} */
        this.isSelected = () => false;

        this.filter = Object.assign(make('input', 'filter'), {
            type: 'search',
            placeholder: 'Filter',
            ariaLabel: 'Filter the table',
        });
        this.filter.oninput = () => this.update();
        this.filter.hidden = rows.length <= pageSize;
        this.heads = columns.map((column, index) =>
            make(
                'th',
                column.classes ?? '',
                button(column.title, () => this.sort(index)),
            ),
        );
        this.body = make('tbody', '');
        this.count = make('span', '');
        this.more = button('Show more', () => {
            this.limit *= 4;
            this.update();
        });
        this.foot = make('div', 'table-foot', this.count, this.more);
        const table = make('table', '', make('thead', '', make('tr', '', ...this.heads)), this.body);
        table.classList.toggle('stacks', columns.length > 3 && columns[0].classes === 'wide');
        table.classList.toggle('dense', columns.length > 6);
        this.element = make('div', '', make('div', 'scroller', table), !isBrief && this.foot);
        this.update();
    }

    /** @param {number} column */
    sort(column) {
        this.isDescending =
            column === this.sortBy ? !this.isDescending : this.columns[column].classes === 'number';
        this.sortBy = column;
        this.update();
    }

    /** @param {(row: Row) => boolean} isSelected */
    select(isSelected) {
        this.isSelected = isSelected;
        this.shown?.forEach((row, index) =>
            this.body.children[index].classList.toggle('selected', isSelected(row)),
        );
    }

    matchingRows() {
        const wanted = this.filter.value.toLowerCase();
        const texts = this.columns.filter(column => column.classes !== 'number');
        const rows = this.rows.filter(
            row => !wanted || texts.some(column => `${column.value(row)}`.toLowerCase().includes(wanted)),
        );
        if (this.sortBy < 0) return rows;
        const sign = this.isDescending ? -1 : 1;
        const keyed = rows.map(row => ({row, key: this.columns[this.sortBy].value(row)}));
        return keyed.sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0)).map(({row}) => row);
    }

    update() {
        const rows = this.matchingRows();
        this.shown = rows.slice(0, this.limit);
        this.body.replaceChildren();
        for (const row of this.shown) {
            const cells = this.columns.map(({title, value, cell, classes}) => {
                const element = make('td', classes ?? '', cell ? cell(row, value(row)) : `${value(row)}`);
                element.dataset.title = title;
                return element;
            });
            this.body.append(make('tr', this.isSelected(row) ? 'selected' : '', ...cells));
        }
        const order = this.isDescending ? 'descending' : 'ascending';
        this.heads.forEach((head, index) =>
            head.setAttribute('aria-sort', index === this.sortBy ? order : 'none'),
        );
        this.count.textContent = rows.length
            ? `${formatCount(this.shown.length)} of ${formatCount(rows.length)}`
            : 'Nothing matches.';
        this.more.hidden = rows.length <= this.limit;
        this.foot.hidden = rows.length > 0 && this.more.hidden;
    }

    /** @param {string} title @param {...Content} after */
    inCard(title, ...after) {
        return card(title, this.filter, this.element, ...after);
    }
}
