/* Headless Chromium, driven over a pipe with the DevTools protocol. It opens no port and uses no network. */
'use strict';

const {spawn} = require('child_process');
const fs = require('fs');
const os = require('os');
const path = require('path');
const {pathToFileURL} = require('url');

const FLAGS = [
    '--headless',
    '--disable-gpu',
    '--disable-quic',
    '--no-first-run',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    '--disable-dev-shm-usage',
    '--host-resolver-rules=MAP * ~NOTFOUND',
    '--disable-ipc-flooding-protection',
    '--remote-debugging-pipe',
];

/** The browser's own controls go by these, not by a key's name. */
const NATIVE_KEYS = {
    Backspace: {windowsVirtualKeyCode: 8},
    Enter: {windowsVirtualKeyCode: 13, text: '\r'},
    ArrowUp: {windowsVirtualKeyCode: 38},
    ArrowDown: {windowsVirtualKeyCode: 40},
};

class Browser {
    /** @param {string} program */
    constructor(program) {
        this.folder = fs.mkdtempSync(path.join(os.tmpdir(), 'abele-browser-'));
        const flags = [
            ...FLAGS,
            `--user-data-dir=${this.folder}`,
            ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
        ];
        this.process = spawn(program, flags, {stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe']});
        this.exited = new Promise(resolve => this.process.on('close', resolve));
        this.pending = new Map();
        this.nextId = 1;
        /** Console messages, exceptions, breaches of the policy, dialogs, and requests for anything but a page. */
        this.problems = [];

        let unread = '',
            log = '';
        this.process.stderr.on('data', data => (log += data));
        // A browser that dies breaks its pipes, and what it logged is the better account.
        for (const pipe of this.process.stdio.slice(3)) pipe.on('error', error => (log += `${error}\n`));
        this.process.stdio[4].setEncoding('utf8').on('data', data => {
            const messages = (unread + data).split('\0');
            unread = messages.pop();
            messages.forEach(message => this.receive(JSON.parse(message)));
        });
        this.exited.then(() =>
            this.pending.forEach(({reject}) => reject(new Error(`the browser ended:\n${log}`))),
        );
    }

    /** @param {{id?: number, result?: any, error?: Error, method?: string, params?: any}} message */
    receive({id, result, error, method, params}) {
        const waiting = this.pending.get(id ?? method);
        this.pending.delete(id ?? method);
        if (waiting) return error ? waiting.reject(new Error(error.message)) : waiting.resolve(result);
        const isRequest = method === 'Network.requestWillBeSent' && params.type !== 'Document';
        if (isRequest || /entryAdded|exceptionThrown|consoleAPICalled|DialogOpening/.test(method ?? ''))
            this.problems.push(
                params.exceptionDetails?.exception?.description ??
                    params.entry?.text ??
                    JSON.stringify(params),
            );
    }

    /** @param {number|string} key the id of a command or the name of an event */
    waitFor(key) {
        return new Promise((resolve, reject) => this.pending.set(key, {resolve, reject}));
    }

    /** @param {string} method @param {object} params */
    send(method, params = {}) {
        this.process.stdio[3].write(
            JSON.stringify({id: this.nextId, method, params, sessionId: this.session}) + '\0',
        );
        return this.waitFor(this.nextId++);
    }

    async start() {
        const {targetId} = await this.send('Target.createTarget', {url: 'about:blank'});
        this.session = (await this.send('Target.attachToTarget', {targetId, flatten: true})).sessionId;
        for (const domain of ['Page', 'Runtime', 'Log', 'Network']) await this.send(`${domain}.enable`);
        await this.send('Emulation.setFocusEmulationEnabled', {enabled: true});
        await this.resize(1280, 900);
    }

    /** @param {number} width @param {number} height */
    async resize(width, height) {
        await this.send('Emulation.setDeviceMetricsOverride', {
            width,
            height,
            deviceScaleFactor: 1,
            mobile: false,
        });
        await this.settle();
    }

    /**
     * Loads the page afresh, even if it is the one that is open.
     * @param {string} file @param {string} address
     */
    async open(file, address = '') {
        const url = `${pathToFileURL(file).href}?${this.nextId}${address}`;
        await Promise.all([this.waitFor('Page.loadEventFired'), this.send('Page.navigate', {url})]);
        await this.settle();
    }

    /**
     * Calls a function in the page.
     * @param {Function} action @param {...any} values
     */
    async run(action, ...values) {
        const expression = `(${action})(...${JSON.stringify(values)})`;
        const {result, exceptionDetails} = await this.send('Runtime.evaluate', {
            expression,
            awaitPromise: true,
            returnByValue: true,
        });
        if (exceptionDetails) throw new Error(`${exceptionDetails.exception.description}\nin ${expression}`);
        return result.value;
    }

    /** Waits until the page has been painted. */
    settle() {
        return this.run(
            () => new Promise(done => setTimeout(() => requestAnimationFrame(() => setTimeout(done)))),
        );
    }

    /** @param {string} address such as #memory */
    async go(address) {
        await this.run(
            hash =>
                location.hash === hash ||
                new Promise(done => {
                    addEventListener('hashchange', () => done(true), {once: true});
                    location.hash = hash;
                }),
            address,
        );
        await this.settle();
    }

    async back() {
        await this.run(
            () =>
                new Promise(done => {
                    addEventListener('popstate', () => done(true), {once: true});
                    history.back();
                }),
        );
        await this.settle();
    }

    /** @param {...string} keys */
    async press(...keys) {
        for (const key of keys)
            await this.send('Input.dispatchKeyEvent', {type: 'keyDown', key, ...NATIVE_KEYS[key]});
        await this.settle();
    }

    /**
     * Types over what an input holds, and presses Enter.
     * @param {string} selector @param {string} text
     */
    async type(selector, text) {
        await this.run(where => {
            document.querySelector(where).focus();
            document.querySelector(where).select();
        }, selector);
        await (text ? this.send('Input.insertText', {text}) : this.press('Backspace'));
        await this.press('Enter');
    }

    /** @param {'Moved'|'Pressed'|'Released'|'Wheel'} action @param {{x: number, y: number}} details */
    async mouse(action, details) {
        const button = action === 'Pressed' || action === 'Released' ? 'left' : 'none';
        await this.send('Input.dispatchMouseEvent', {
            type: 'mouse' + action,
            button,
            clickCount: 1,
            ...details,
        });
        await this.settle();
    }

    /** @param {string} file */
    async screenshot(file) {
        fs.writeFileSync(file, (await this.send('Page.captureScreenshot')).data, 'base64');
    }

    async close() {
        this.session = undefined;
        this.send('Browser.close').catch(() => {});
        await this.exited;
        fs.rmSync(this.folder, {recursive: true, force: true, maxRetries: 5});
    }
}

module.exports = {Browser};
